import type { Verification } from "../artifacts/verify";
import { unverifiedAttempt } from "../handoff/attempt-files";
import type { Liveness } from "../handoff/turn";
import { Handoff } from "../ledger/handoff";
import type { State } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import { optionalFlag } from "../support/fields";
import type { RecordView } from "../trace/record-view";
import { recordView } from "../trace/record-view";
import type { Snapshot } from "../trace/snapshot";
import type { TraceView } from "../trace/views";
import { traceView } from "../trace/views";
import type { Call } from "../transport/context";
import type { Abortable } from "./options";
import { checkOptions } from "./options";
import { findToShow, takeSnapshot } from "./snapshot";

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

export type ReplyOptions = Abortable & { unverified?: boolean };

export async function inspect(
  call: Call,
  id?: string,
  options: Abortable = {},
): Promise<Inspection | AbsentInspection> {
  return (await inspectWithSnapshot(call, id, options)).result;
}

/** Also gives what the text form shows beside the result. */
export async function inspectWithSnapshot(
  call: Call,
  id: string | undefined,
  options: Abortable,
): Promise<{ result: AbsentInspection } | ({ result: Inspection } & Shown)> {
  checkOptions({}, options);
  const { home } = call;
  const handoff = await findToShow(call, id);
  if (!(handoff instanceof Handoff)) {
    const { request_id, why, tombstone } = handoff;
    const absent = { home: home.root, request_id, record: null, trace: null };
    return {
      result: { ...absent, artifact_verification: [], why, purged: tombstone?.purged, state: tombstone?.state },
    };
  }
  const reply = handoff.readableReply();
  const snapshot = takeSnapshot(handoff);
  const result = {
    home: home.root,
    request_id: handoff.id,
    liveness: snapshot.liveness,
    record: recordView(snapshot, handoff.envelope()),
    trace: traceView(snapshot),
    artifact_verification: await verify(call, snapshot),
  };
  return { result, snapshot, reply, unverified: () => handoff.readableReply("unverified") };
}

export interface Shown {
  snapshot: Snapshot;
  reply?: string;
  unverified(): string | undefined;
}

/** The reply that passed the gates or, on request and if there is none, the text that did not. Reading acknowledges nothing. */
export async function readReply(call: Call, id?: string, options: ReplyOptions = {}): Promise<string> {
  checkOptions({ unverified: optionalFlag }, options);
  const handoff = await findToShow(call, id);
  if (!(handoff instanceof Handoff)) throw new Q2cError("NO_REPLY", handoff.why, "q2c list");
  const reply = handoff.readableReply() ?? (options.unverified ? handoff.readableReply("unverified") : undefined);
  if (reply !== undefined) return reply;
  const detail = `${handoff.id} is ${handoff.record.state} and has no reply${options.unverified ? "" : " that passed the gates"}`;
  const next = unverifiedAttempt(handoff.record)
    ? `q2c inspect ${handoff.id} --reply --unverified`
    : `q2c trace ${handoff.id}`;
  throw new Q2cError("NO_REPLY", detail, next);
}

async function verify(caller: Call, { record, header }: Snapshot): Promise<Verification[]> {
  if (header.artifact_refs.length === 0) return [];
  const { verifyArtifacts } = await import("../artifacts/verify");
  return verifyArtifacts(header.artifact_refs, { repo: header.repo_ref, workspace: record.origin.workspace, caller });
}
