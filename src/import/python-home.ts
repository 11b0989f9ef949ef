import pMap from "p-map";
import { Handoff } from "../ledger/handoff";
import type { Home } from "../ledger/home";
import { publish } from "../ledger/publish";
import { settle } from "../ledger/unsettled";
import { fileKey } from "../protocol/ids";
import { isoTime } from "../protocol/time";
import { isTerminalState } from "../protocol/transitions";
import { boundByPerson, type SessionEntry } from "../sessions/session";
import { createSession } from "../sessions/store";
import { convertRecord } from "./convert";
import { cannotImport, type PythonSession, readPythonHome } from "./python-files";

const PARALLEL_SYNCS = 16;

export interface Imported {
  sessions: number;
  handoffs: number;
}

/** Builds a store from the Python q2c's files, which it only reads. All or nothing: the store appears in one rename. */
export async function importPythonHome(home: Home): Promise<Imported | undefined> {
  const { records, sessions, events } = readPythonHome(home.root);
  const handoffs = records.map((record) =>
    convertRecord(home.root, record, events.get(record.envelope.request_id) ?? []),
  );
  const created = await home.create(async (staged) => {
    for (const session of sessions) await importSession(staged, session);
    const store = async (handoff: (typeof handoffs)[number]): Promise<void> => {
      const { request_id } = handoff.envelope;
      if (!(await publish(staged, handoff, false)))
        throw cannotImport(request_id, "another record has the same id or idempotency key");
      const stored = new Handoff(staged, fileKey(request_id));
      if (isTerminalState(stored.record.state) && !stored.record.noticeOwed) await settle(stored);
    };
    // Every write must have ended before a failed import is cleared away.
    await pMap(handoffs, store, { concurrency: PARALLEL_SYNCS, stopOnError: false }).catch((error: AggregateError) => {
      throw error.errors[0];
    });
  });
  return created ? { sessions: sessions.length, handoffs: handoffs.length } : undefined;
}

function importSession(home: Home, { session_id, role, adapter, label, bindings }: PythonSession): Promise<void> {
  const entries = bindings.flatMap(({ provider_session_id, since, until, reason }, index): SessionEntry[] => [
    { at: since, ...boundByPerson(provider_session_id, reason ?? "") },
    ...(until && until !== bindings[index + 1]?.since ? [{ at: until, ...boundByPerson("", "") }] : []),
  ]);
  return createSession(
    home,
    { session_id, role, adapter, label: label ?? "" },
    bindings[0]?.since ?? isoTime(Date.now()),
    entries,
  );
}
