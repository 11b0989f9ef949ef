import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { GATES } from "../ack-gate/judge";
import type { Failure } from "../handoff/events";
import { eventSchema, type ReplyRef } from "../handoff/events";
import { askAgainIfSafe } from "../handoff/parking";
import type { NewHandoff } from "../ledger/publish";
import { FAILURE_CLASSES, isOneOf, type Leg, STATES, type State } from "../protocol/enums";
import { sha256 } from "../protocol/ids";
import { isoTime } from "../protocol/time";
import { isTerminalState } from "../protocol/transitions";
import { unless } from "../support/errno";
import { describeIssue } from "../support/schema";
import { fingerprintsOf } from "../transport/intake/duplicates";

import { cannotImport, type PythonEvent, type PythonRecord } from "./python-files";

const REPLY_FILE = "imported.reply";

/** One of the Python q2c's records, with its events, as a handoff. Where the two disagree, the record wins. */
export function convertRecord(root: string, record: PythonRecord, history: readonly PythonEvent[]): NewHandoff {
  const { envelope, delivery, nonce, payload_secret_suspected } = record;
  const { workspace_ref } = envelope;
  const reply = readReply(root, record);
  const created = history[0]?.ev === "created" ? history[0] : undefined;
  return {
    envelope,
    origin: {
      nonce,
      payload_secret_suspected,
      fingerprint: fingerprintsOf(envelope, [workspace_ref]).join(),
      workspace: workspace_ref,
      ack_by: "agent",
      attempts_max: delivery.request.max,
      depth: 1,
      imported_attempts: { request: delivery.request.attempts, result: delivery.result.attempts },
    },
    created: created && { at: created.at },
    events: convertEvents(record, history.slice(created ? 1 : 0), reply?.ref),
    files: reply && { [REPLY_FILE]: reply.bytes },
  };
}

function convertEvents(record: PythonRecord, history: readonly PythonEvent[], reply: ReplyRef | undefined): object[] {
  const { request_id, created_at } = record.envelope;
  const events: object[] = [];
  let leg: Leg = "request";
  let state: State = "CREATED";
  const add = (event: Record<string, unknown>): void => {
    const parsed = eventSchema.safeParse({ seq: 0, ...event, request_id, leg });
    if (!parsed.success) throw cannotImport(`an event of ${request_id}`, describeIssue(parsed.error));
    const { seq: _seq, ...stored } = parsed.data;
    events.push(stored);
    state = stored.to_state ?? state;
    if (stored.reply) leg = "result";
  };
  const addReply = (event: Record<string, unknown>): void =>
    add({ ev: "responded", to_state: "RESPONDED", ...event, reply });
  const replyIsOwed = (): boolean => reply !== undefined && leg === "request";
  const repliedAt = { at: record.result?.responded_at || created_at };
  for (const original of history) {
    const event = convertEvent(record, original);
    if (replyIsOwed() && event.to_state === "RESPONDED") addReply(event);
    else {
      if (replyIsOwed() && event.to_state === record.state && isTerminalState(record.state)) addReply(repliedAt);
      add(event);
    }
  }
  if (replyIsOwed()) addReply(repliedAt);
  const last = lastEvent(record, state);
  if (last) add(last);
  return events;
}

function convertEvent(record: PythonRecord, original: PythonEvent): Record<string, unknown> {
  const { to_state, failure_class, writer_pid, ...rest } = Object.fromEntries(
    Object.entries(original).filter(([, value]) => value !== "" && value !== null),
  );
  const state = typeof to_state === "string" && isOneOf(STATES, to_state) ? to_state : undefined;
  const overruled = state !== undefined && isTerminalState(state) && state !== record.state;
  const failed = state === "DELIVERY_FAILED" || state === "CANCELLED" || state === "EXPIRED";
  return {
    ...rest,
    imported_writer_pid: writer_pid,
    to_state: overruled ? undefined : state,
    ...(typeof failure_class === "string" && classify(failure_class)),
    ...(failed && { why: (state === record.state && reasonOf(record)) || String(rest.note ?? state) }),
  };
}

/** The event that brings the log to the record's state, if its own events do not. */
function lastEvent(record: PythonRecord, folded: State): Record<string, unknown> | undefined {
  const state = record.state === "CREATED" ? "QUEUED" : record.state;
  const base = { ev: "imported", from_state: folded };
  if (state !== "QUEUED" && state !== "DELIVERY_FAILED" && !isTerminalState(state)) {
    const why = `it was ${state} when the home was imported. ${askAgainIfSafe(record.envelope.request_id)}`;
    return {
      ...base,
      at: isoTime(Date.now()),
      to_state: "DELIVERY_FAILED",
      failure_class: "UNKNOWN",
      reason_code: "IMPORTED_IN_FLIGHT",
      why,
    };
  }
  if (state === folded) return undefined;
  const failure = state === "DELIVERY_FAILED" && {
    ...classify(record.failure_class ?? "UNKNOWN"),
    why: reasonOf(record),
  };
  return { ...base, at: record.history.at(-1)?.at ?? record.envelope.created_at, to_state: state, ...failure };
}

function reasonOf(record: PythonRecord): string {
  return record.reason || record.history.at(-1)?.note || "";
}

/** The Python q2c put a gate's code where the failure class belongs. */
function classify(code: string): Omit<Failure, "why"> {
  const gate = GATES.find((candidate) => candidate.code === code);
  return { failure_class: isOneOf(FAILURE_CLASSES, code) ? code : (gate?.fallback ?? "UNKNOWN"), reason_code: code };
}

/** The recorded path is where the home was then, so only the file's name is used. */
function readReply(
  root: string,
  { result, result_body_only_protocol }: PythonRecord,
): { ref: ReplyRef; bytes: Buffer } | undefined {
  if (!result?.file) return undefined;
  const path = join(root, "results", basename(result.file));
  const bytes = unless(["ENOENT"], () => readFileSync(path));
  if (!bytes) throw cannotImport(path, "this reply is missing");
  const digest = sha256(bytes);
  if (result.sha256 && result.sha256 !== digest)
    throw cannotImport(path, "this reply does not match its digest in state/ledger.json");
  return {
    bytes,
    ref: { file: REPLY_FILE, sha256: digest, bytes: bytes.length, only_protocol: result_body_only_protocol },
  };
}
