import { readFileSync } from "node:fs";
import type { Q2cError } from "../protocol/errors";
import { fileKey, sha256 } from "../protocol/ids";
import { isTerminalState } from "../protocol/transitions";
import { exists } from "../support/durable";
import { Handoff } from "./handoff";
import { AREAS, type Home } from "./home";
import { readIndexBackwards } from "./index-file";
import { readKeyFile } from "./keys";
import { isBeingPublished } from "./publish";
import { lacksKeyFile } from "./rebuild";
import { loadOrReport, reportingDamage, storedKeys } from "./scan";

const REBUILD = "run: q2c recover --rebuild";

export interface Problem {
  problem: string;
  mend: string;
}

export interface Audit {
  handoffs: number;
  events: number;
  /** The handoffs whose payload looks as if it holds a secret. */
  suspected: string[];
  problems: Problem[];
}

/** Reads every handoff, key and index row, and checks them against each other. It writes nothing. */
export function auditLedger(home: Home): Audit {
  const audit: Audit = { handoffs: 0, events: 0, suspected: [], problems: [] };
  const report = (problem: string, mend: string): void => void audit.problems.push({ problem, mend });
  const missing = AREAS.map((area) => home.path(area)).filter((path) => !exists(path));
  for (const path of missing) report(`${path} is missing`, "restore it from a backup, or run: q2c recover");
  if (missing.length > 0) return audit;
  const settled = auditHandoffs(home, audit);
  auditIndex(home, settled, report);
  auditKeys(home, report);
  return audit;
}

/** Returns the state of each handoff that is not marked open, and so must be in the index. */
function auditHandoffs(home: Home, audit: Audit): Map<string, string> {
  const settled = new Map<string, string>();
  for (const key of storedKeys(home.path("handoffs"))) {
    const directory = home.path("handoffs", key);
    const mend = `restore ${directory} from a backup, or give that handoff up: move the directory out of the home and ${REBUILD}`;
    const onDamage = (error: Q2cError): void => void audit.problems.push({ problem: error.message, mend });
    // Read first: a handoff is terminal, and in the index, before its marker goes.
    const isOpen = exists(home.path("open", key));
    const stored = loadOrReport(home, key, onDamage);
    if (stored && lacksKeyFile(home, stored))
      audit.problems.push({ problem: `the idempotency key of ${directory} is missing`, mend: REBUILD });
    if (!(stored instanceof Handoff)) continue;
    audit.handoffs++;
    audit.events += stored.events.length;
    if (stored.record.origin.payload_secret_suspected) audit.suspected.push(stored.id);
    reportingDamage(onDamage, () => {
      stored.verify();
      stored.schemaText();
      for (const { bytes } of stored.material()) bytes();
    });
    for (const path of changedUnverifiedReplies(stored))
      audit.problems.push({ problem: `${path} does not match its digest`, mend });
    if (isOpen) continue;
    if (isTerminalState(stored.record.state)) settled.set(stored.id, stored.record.state);
    else
      audit.problems.push({
        problem: `${stored.id} is ${stored.record.state} but not marked open; its log may have lost its end`,
        mend: REBUILD,
      });
  }
  return settled;
}

function changedUnverifiedReplies(handoff: Handoff): string[] {
  return handoff.record.attempts.flatMap((attempt) => {
    const digest = attempt.outcome?.unverified_sha256;
    const path = handoff.turn(attempt).files.reply;
    return digest && (!exists(path) || sha256(readFileSync(path)) !== digest) ? [path] : [];
  });
}

function auditIndex(home: Home, settled: Map<string, string>, report: (problem: string, mend: string) => void): void {
  reportingDamage(
    (error) => report(error.message, "run: q2c recover"),
    () => {
      readIndexBackwards(home, ({ id, state }) => {
        if (settled.get(id) === state) settled.delete(id);
        else if (!exists(home.path("handoffs", fileKey(id))))
          report(`${id} is in the index, but its directory is missing`, `restore it from a backup, or ${REBUILD}`);
        return true;
      });
      for (const [id, state] of settled) report(`the index does not list ${id} as ${state}`, REBUILD);
    },
  );
}

function auditKeys(home: Home, report: (problem: string, mend: string) => void): void {
  // The directory is looked for twice, because a publish may finish between the first two looks.
  const isLost = (key: string): boolean =>
    !exists(home.path("handoffs", key)) && !isBeingPublished(home, key) && !exists(home.path("handoffs", key));
  for (const name of storedKeys(home.path("keys"))) {
    const path = home.path("keys", name);
    const entry = reportingDamage(
      (error) => report(error.message, REBUILD),
      () => readKeyFile(path),
    );
    if (entry && isLost(fileKey(entry.request_id))) {
      report(
        `the key "${entry.idempotency_key}" belongs to ${entry.request_id}, whose directory is missing`,
        `restore the directory, or delete ${path} to let that key send again`,
      );
    }
  }
}
