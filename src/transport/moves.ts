import type { Receipt } from "../ack-gate/receipt";
import type { EventBody, Launch } from "../trace/events";
import type { Attempt, Failure, HandoffRecord } from "../trace/record";

// The events that move a handoff. All are pure.

export function nextAttempt(record: HandoffRecord): Pick<Attempt, "leg" | "number"> {
  return { leg: record.leg, number: record.attempts.filter(({ leg }) => leg === record.leg).length + 1 };
}

export function delivering(record: HandoffRecord, launch: Launch): EventBody {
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
): EventBody[] {
  if (attempt.started || attempt.outcome) return [];
  const events: EventBody[] = [];
  if (showsDelivery && seen.delivered && !attempt.delivered) {
    events.push({
      ev: named(record, "delivered"),
      to_state: record.leg === "request" ? "DELIVERED" : undefined,
      attempt: attempt.number,
    });
  }
  if (seen.started)
    events.push({ ...started(record, attempt), ...(!showsDelivery && { collapsed_delivery_start: true }) });
  return events;
}

export function startedByReply(record: HandoffRecord, attempt: Attempt, showsDelivery: boolean): EventBody {
  const collapsed = !showsDelivery && { collapsed_delivery_start: true };
  return {
    ...started(record, attempt),
    ev: named(record, "started_by_reply"),
    inferred: true,
    note: "inferred from the reply",
    ...collapsed,
  };
}

export function stopping(attempt: Attempt, why: string): EventBody {
  return { ev: "stopping", attempt: attempt.number, note: why };
}

export function parked(failure: Failure): EventBody {
  return { ev: "delivery_failed", to_state: "DELIVERY_FAILED", message_type: "HANDOFF_FAILED", ...failure };
}

export function retriedByPerson(): EventBody {
  return { ev: "delivery_retry", to_state: "DELIVERY_RETRY", manual: true, note: "retry-delivery" };
}

export function acked(ack_by: "agent" | "caller"): EventBody {
  return { ev: "acked", to_state: "ACKED", message_type: "HANDOFF_ACK", ack_by };
}

export function expired(record: HandoffRecord): EventBody {
  const why = `no reply had come by the deadline, ${record.origin.expires_at}`;
  return {
    ev: "expired",
    to_state: "EXPIRED",
    message_type: "HANDOFF_FAILED",
    failure_class: "PROCESS_TIMEOUT",
    reason_code: "EXPIRED",
    why,
  };
}

export function cancelled(reason: string, inflight_cancelled: boolean): EventBody {
  return { ev: "cancelled", to_state: "CANCELLED", reason_code: "CANCELLED", why: reason, inflight_cancelled };
}

function started(record: HandoffRecord, attempt: Attempt): EventBody {
  const to_state = record.leg === "request" ? "STARTED" : undefined;
  return { ev: named(record, "started"), to_state, message_type: "HANDOFF_STARTED", attempt: attempt.number };
}

function named(record: HandoffRecord, name: string): string {
  return record.leg === "result" ? `result_${name}` : name;
}
