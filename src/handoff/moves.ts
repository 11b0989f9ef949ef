import type { Receipt, Trouble } from "../ack-gate/receipt";
import type { Ending, Launch, NewEvent } from "./events";
import { quoting } from "./parking";
import type { Attempt, HandoffRecord } from "./record";

// The events that move a handoff. All are pure.

export function nextAttempt(record: HandoffRecord): Pick<Attempt, "leg" | "number"> {
  return { leg: record.leg, number: record.attempts.filter(({ leg }) => leg === record.leg).length + 1 };
}

export function delivering(record: HandoffRecord, launch: Launch): NewEvent {
  // A first result leg runs within RESPONDED, so a clean handoff shows no retry.
  const to_state = record.state === "RESPONDED" ? undefined : "DELIVERING";
  return { ev: named(record, "delivering"), to_state, attempt: nextAttempt(record).number, launch };
}

/** Delivery and start, as far as the receipt shows them and the log does not yet. */
export function observed(
  record: HandoffRecord,
  attempt: Attempt,
  seen: Pick<Receipt, "delivered" | "started">,
  showsDelivery: boolean,
): NewEvent[] {
  if (attempt.started || attempt.outcome) return [];
  const events: NewEvent[] = [];
  if (showsDelivery && seen.delivered && !attempt.delivered) {
    events.push({
      ev: named(record, "delivered"),
      to_state: record.leg === "request" ? "DELIVERED" : undefined,
      attempt: attempt.number,
    });
  }
  if (seen.started) events.push(started(record, attempt, showsDelivery));
  return events;
}

export function startedByReply(record: HandoffRecord, attempt: Attempt, showsDelivery: boolean): NewEvent {
  const ev = named(record, "started_by_reply");
  return { ...started(record, attempt, showsDelivery), ev, inferred: true, note: "inferred from the reply" };
}

export function progressed(attempt: Attempt, note: string): NewEvent {
  return { ev: "progress", message_type: "HANDOFF_PROGRESS", attempt: attempt.number, note };
}

export function stopping(attempt: Attempt, why: string): NewEvent {
  return { ev: "stopping", attempt: attempt.number, note: why };
}

export function retriedByPerson(): NewEvent {
  return { ev: "delivery_retry", to_state: "DELIVERY_RETRY", manual: true, note: "retry-delivery" };
}

export function acked(ack_by: "agent" | "caller", ending?: Ending): NewEvent {
  return { ev: "acked", to_state: "ACKED", message_type: "HANDOFF_ACK", ack_by, ...ending };
}

export function expired(record: HandoffRecord, trouble?: Trouble): NewEvent {
  const why = quoting(`no reply had come by the deadline, ${record.origin.expires_at}`, trouble?.text ?? "");
  return {
    ev: "expired",
    to_state: "EXPIRED",
    message_type: "HANDOFF_FAILED",
    failure_class: trouble?.cause ?? "PROCESS_TIMEOUT",
    reason_code: "EXPIRED",
    why,
  };
}

export function cancelled(reason: string, inflight_cancelled: boolean): NewEvent {
  return { ev: "cancelled", to_state: "CANCELLED", reason_code: "CANCELLED", why: reason, inflight_cancelled };
}

function started(
  record: HandoffRecord,
  attempt: Attempt,
  showsDelivery: boolean,
): Extract<NewEvent, { message_type: "HANDOFF_STARTED" }> {
  return {
    ev: named(record, "started"),
    to_state: record.leg === "request" ? "STARTED" : undefined,
    message_type: "HANDOFF_STARTED",
    attempt: attempt.number,
    ...(!showsDelivery && { collapsed_delivery_start: true }),
  };
}

function named<Name extends string>(record: HandoffRecord, name: Name): Name | `result_${Name}` {
  return record.leg === "result" ? `result_${name}` : name;
}
