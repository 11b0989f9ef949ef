import { attemptFiles } from "../handoff/attempt-files";
import type { Failure, Origin, Outcome, TraceEvent } from "../handoff/events";
import type { Attempt } from "../handoff/record";
import { providerSessionOf } from "../handoff/record";
import type { Liveness } from "../handoff/turn";
import type { Access, Leg, State } from "../protocol/enums";
import type { Answers } from "./answers";
import { nineAnswers, retryIsSafe } from "./answers";
import type { Snapshot } from "./snapshot";
import { childrenOf } from "./snapshot";

type TimelineKey = "at" | "leg" | "inferred" | "collapsed_delivery_start" | "ack_by" | "delivered";

/** `trace`'s result, and `inspect`'s `trace`. */
export interface TraceView extends Answers, Partial<Failure> {
  request_id: string;
  state_now: State;
  retry_is_safe?: boolean;
  liveness?: Liveness;
  driver_error?: string;
  ack_by?: Origin["ack_by"];
  parent_request_id?: string;
  child_request_ids: string[];
  attempts: AttemptView[];
  _timeline: (Pick<TraceEvent, TimelineKey> & { ev: string; to_state: State | null })[];
}

interface AttemptView extends Partial<Outcome>, Partial<Failure> {
  leg: Leg;
  attempt: number;
  at: string;
  adapter: string;
  access: Access;
  files: { sent: string; stdout: string; stderr: string };
}

export function traceView(snapshot: Snapshot): TraceView {
  const { record, events, header, liveness } = snapshot;
  const { origin } = record;
  return {
    request_id: origin.request_id,
    ...nineAnswers(record, events, header.artifact_refs),
    state_now: record.state,
    ...record.failure,
    retry_is_safe: record.state === "DELIVERY_FAILED" ? retryIsSafe(record) : undefined,
    liveness,
    driver_error: record.driverError,
    ack_by: record.state === "ACKED" ? origin.ack_by : undefined,
    parent_request_id: origin.parent_request_id,
    child_request_ids: childrenOf(snapshot),
    attempts: record.attempts.map((attempt) => attemptView(snapshot, attempt)),
    _timeline: events.map(({ at, ev, to_state, leg, inferred, collapsed_delivery_start, ack_by, delivered }) => ({
      at,
      ev,
      to_state: to_state ?? null,
      leg,
      inferred,
      collapsed_delivery_start,
      ack_by,
      delivered,
    })),
  };
}

function attemptView({ directory }: Snapshot, attempt: Attempt): AttemptView {
  const { leg, number, at, launch, outcome, failure } = attempt;
  const { stdin: sent, stdout, stderr } = attemptFiles(directory, attempt);
  return {
    leg,
    attempt: number,
    at,
    adapter: launch.adapter,
    access: launch.access,
    ...outcome,
    provider_session_id: providerSessionOf(attempt),
    ...failure,
    files: { sent, stdout, stderr },
  };
}
