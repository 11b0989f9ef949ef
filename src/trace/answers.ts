import type { TraceEvent } from "../handoff/events";
import type { HandoffRecord } from "../handoff/record";
import type { Artifact } from "../protocol/envelope";
import { redact } from "../security/redact";

/** It did not happen. */
export const NOT_OBSERVED = "NOT_OBSERVED";
/** It happened, or may have, and nothing on record says when. */
export const UNVERIFIABLE = "UNVERIFIABLE";

export type Retry = Pick<
  TraceEvent,
  "at" | "leg" | "attempt" | "manual" | "failure_class" | "reason_code" | "why" | "from_state" | "to_state"
> & {
  ev: string;
  /** How many retries a person had asked for by then. */
  retry_of: number;
};

export interface Answers {
  who_sent: string;
  who_received: string;
  when_delivered: string;
  when_started: string;
  which_session: string;
  which_artifacts: Artifact[];
  which_retries: Retry[];
  what_response: string;
  when_acknowledged: string;
}

/** The nine questions of a post-mortem. The times of delivery and start are those of the request leg. */
export function nineAnswers(
  record: HandoffRecord,
  events: readonly TraceEvent[],
  artifacts: readonly Artifact[],
): Answers {
  const entered = (state: string): TraceEvent | undefined =>
    events.findLast(({ leg, to_state }) => leg === "request" && to_state === state);
  const started = entered("STARTED");
  const mayHaveRun = record.attempts.some(({ leg, outcome }) => leg === "request" && outcome?.ran === "maybe");
  const unseenDelivery = started ? !started.collapsed_delivery_start : mayHaveRun;
  let asked = 0;
  return {
    who_sent: record.origin.sender,
    who_received: record.origin.receiver,
    when_delivered: entered("DELIVERED")?.at ?? (unseenDelivery ? UNVERIFIABLE : NOT_OBSERVED),
    when_started: started?.at ?? (mayHaveRun ? UNVERIFIABLE : NOT_OBSERVED),
    which_session: record.origin.session_id,
    which_artifacts: artifacts.map(({ type, ref, digest, size_bytes, media_type }) => ({
      type,
      ref: redact(ref),
      digest,
      size_bytes,
      media_type,
    })),
    which_retries: events
      // The Python q2c passed through DELIVERY_RETRY on its way to every result leg.
      .filter(({ ev, to_state }) => to_state === "DELIVERY_RETRY" && ev !== "result_retry_of_delivery")
      .map(({ at, ev, from_state, to_state, leg, attempt, manual, failure_class, reason_code, why }) => ({
        at,
        ev,
        from_state,
        to_state,
        retry_of: manual ? ++asked : asked,
        leg,
        attempt,
        manual,
        failure_class,
        reason_code,
        why,
      })),
    what_response: record.reply?.sha256 ?? NOT_OBSERVED,
    when_acknowledged: record.state === "ACKED" ? record.since : NOT_OBSERVED,
  };
}

/** Whether `retry-delivery` could make an agent do its work twice. */
export function retryIsSafe(record: HandoffRecord): boolean {
  if (record.reply) return true;
  return !record.origin.imported_attempts?.request && record.attempts.every(({ outcome }) => outcome?.ran === "no");
}
