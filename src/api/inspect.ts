import type { Verification } from "../artifacts/verify";
import type { Liveness } from "../handoff/turn";
import { Handoff } from "../ledger/handoff";
import { lookUp } from "../ledger/lookup";
import type { State } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import type { RecordView } from "../trace/record-view";
import { recordView } from "../trace/record-view";
import type { Snapshot } from "../trace/snapshot";
import type { TraceView } from "../trace/views";
import { traceView } from "../trace/views";
import type { Call } from "../transport/context";
import { checkHome } from "./call";
import type { Abortable } from "./options";
import { checkId, checkOptions } from "./options";
import { readableReply, takeSnapshot, whyAbsent } from "./snapshot";

export interface Inspection {
  home: string;
  request_id: string;
  liveness?: Liveness;
  record: RecordView;
  trace: TraceView;
  artifact_verification: Verification[];
}

/** No handoff has this id, or it has been purged. */
export interface AbsentInspection {
  home: string;
  request_id: string;
  record: null;
  trace: null;
  artifact_verification: [];
  why: string;
  purged?: true;
  state?: State;
}

export async function inspect(call: Call, id: string, options: Abortable = {}): Promise<Inspection | AbsentInspection> {
  return (await inspectWithSnapshot(call, id, options)).result;
}

/** Also gives what the text form shows beside the result. */
export async function inspectWithSnapshot(
  call: Call,
  id: string,
  options: Abortable,
): Promise<{ result: AbsentInspection } | { result: Inspection; snapshot: Snapshot; reply?: string }> {
  checkOptions({}, options);
  const home = await checkHome(call);
  const handoff = lookUp(home, checkId(id));
  if (!(handoff instanceof Handoff)) {
    const why = await whyAbsent(home, id, handoff);
    const absent = { home: home.root, request_id: id.trim(), record: null, trace: null };
    return { result: { ...absent, artifact_verification: [], why, purged: handoff?.purged, state: handoff?.state } };
  }
  const reply = readableReply(handoff);
  const snapshot = takeSnapshot(handoff);
  const result = {
    home: home.root,
    request_id: handoff.id,
    liveness: snapshot.liveness,
    record: recordView(snapshot, handoff.envelope()),
    trace: traceView(snapshot),
    artifact_verification: await verify(call, snapshot),
  };
  return { result, snapshot, reply };
}

/** The reply that passed the gates. Reading it acknowledges nothing. */
export async function readReply(call: Call, id: string, options: Abortable = {}): Promise<string> {
  checkOptions({}, options);
  const home = await checkHome(call);
  const handoff = lookUp(home, checkId(id));
  if (!(handoff instanceof Handoff)) throw new Q2cError("NO_REPLY", await whyAbsent(home, id, handoff), "q2c list");
  const reply = readableReply(handoff);
  if (reply !== undefined) return reply;
  const detail = `${handoff.id} is ${handoff.record.state} and has no reply that passed the gates`;
  throw new Q2cError("NO_REPLY", detail, `q2c trace ${handoff.id}`);
}

async function verify(caller: Call, { record, header }: Snapshot): Promise<Verification[]> {
  if (header.artifact_refs.length === 0) return [];
  const { verifyArtifacts } = await import("../artifacts/verify");
  return verifyArtifacts(header.artifact_refs, { repo: header.repo_ref, workspace: record.origin.workspace, caller });
}
