import type { Leg, State } from "../protocol/enums";
import { canMove, isTerminalState } from "../protocol/transitions";
import type { Failure, Launch, NewEvent, Origin, Outcome, ReplyRef, TraceEvent } from "./events";

export interface Attempt {
  leg: Leg;
  /** Counted within its leg, from 1. */
  number: number;
  at: string;
  launch: Launch;
  delivered: boolean;
  started: boolean;
  progressEvents: number;
  /** What the agent was last recorded as doing. */
  activity?: string;
  /** Why q2c set out to stop the turn. */
  stopping?: string;
  outcome?: Outcome;
  failure?: Partial<Failure>;
}

/** A handoff as its events describe it. It is never stored, so it cannot disagree with the trace. */
export interface HandoffRecord {
  origin: Origin;
  createdAt: string;
  state: State;
  /** When it entered that state. */
  since: string;
  leg: Leg;
  attempts: Attempt[];
  /** How many attempts there were when a person last asked for a retry. */
  budgetFrom: number;
  manualRetries: number;
  reply?: ReplyRef & { at: string };
  /** Why it is parked, expired or cancelled, or waits to try again. */
  failure?: Partial<Failure>;
  noticeOwed: boolean;
  /** The error that stopped a background q2c, until the handoff next moves. */
  driverError?: string;
}

export function startRecord(origin: Origin, at: string): HandoffRecord {
  return {
    origin,
    createdAt: at,
    state: "CREATED",
    since: at,
    leg: "request",
    attempts: [],
    budgetFrom: 0,
    manualRetries: 0,
    noticeOwed: false,
  };
}

export function applyEvent(record: HandoffRecord, event: TraceEvent): void {
  if (event.ev === "failure_notified") record.noticeOwed = false;
  if (event.ev === "turn_stopped") applyToAttempt(record, event, undefined);
  if (isTerminalState(record.state)) return;
  const { failure_class, reason_code, why } = event;
  const failure = why === undefined ? undefined : { failure_class, reason_code, why };
  applyToAttempt(record, event, failure);
  if (event.ev === "driver_failed") record.driverError = event.note;
  if (event.manual) {
    record.manualRetries++;
    record.budgetFrom = record.attempts.length;
  }
  if (event.reply) {
    record.reply = { ...event.reply, at: event.at };
    record.leg = "result";
  }
  if (!event.to_state) return;
  record.state = event.to_state;
  record.since = event.at;
  record.failure = failure;
  record.driverError = undefined;
  if (event.to_state === "DELIVERY_FAILED" || event.to_state === "EXPIRED") record.noticeOwed = true;
}

/** Adds what every event carries, and refuses a move that the protocol does not allow. */
export function stampEvents(
  record: HandoffRecord,
  bodies: readonly NewEvent[],
  at: string,
): (NewEvent & Pick<TraceEvent, "at" | "leg" | "from_state" | "request_id">)[] {
  let { state, leg } = record;
  return bodies.map((body) => {
    const to = "to_state" in body ? body.to_state : undefined;
    if (to && !canMove(state, to, leg)) throw new Error(`the protocol has no move from ${state} to ${to}`);
    const stamped = { at, request_id: record.origin.request_id, leg, ...(to && { from_state: state }), ...body };
    state = to ?? state;
    if (body.ev === "responded") leg = "result";
    return stamped;
  });
}

/** The latest attempt of the leg that the handoff is in. */
export function currentAttempt(record: HandoffRecord): Attempt | undefined {
  const attempt = record.attempts.at(-1);
  return attempt?.leg === record.leg ? attempt : undefined;
}

/** When a handoff that still has no reply expires. Infinity if it has one, or has no deadline. */
export function expiresAt({ reply, origin }: HandoffRecord): number {
  return (!reply && Date.parse(origin.expires_at)) || Number.POSITIVE_INFINITY;
}

/** The provider session that an attempt addressed, or that its agent announced. */
export function providerSessionOf({ launch, outcome }: Attempt): string {
  return launch.provider_session_id || outcome?.provider_session_id || "";
}

/** Whether the receiver's turn is still to come, or is running. */
export function awaitsReceiver({ state, reply }: HandoffRecord): boolean {
  return !reply && state !== "DELIVERY_FAILED" && !isTerminalState(state);
}

/** How many attempts at a leg have counted against its budget, and that budget. */
export function deliveryOf({ origin, attempts }: HandoffRecord, wanted: Leg): { attempts: number; max: number } {
  const charged = attempts.filter(({ leg, outcome }) => leg === wanted && outcome?.charged !== false);
  return { attempts: (origin.imported_attempts?.[wanted] ?? 0) + charged.length, max: origin.attempts_max };
}

export function activityOf(record: HandoffRecord): string | undefined {
  const attempt = currentAttempt(record);
  return attempt?.outcome || isTerminalState(record.state) ? undefined : attempt?.activity;
}

/** The receiver's latest attempt. */
export function lastRequest({ attempts }: HandoffRecord): Attempt | undefined {
  return attempts.findLast(({ leg }) => leg === "request");
}

/** The reply is in, and the only thing left is to hand it to a caller. */
export function awaitsCaller(record: HandoffRecord): boolean {
  return record.state === "RESPONDED" && record.origin.ack_by === "caller";
}

function applyToAttempt(record: HandoffRecord, event: TraceEvent, failure: Attempt["failure"]): void {
  if (event.launch) {
    const { leg, at, launch } = event;
    record.attempts.push({
      leg,
      number: event.attempt ?? 1,
      at,
      launch,
      delivered: false,
      started: false,
      progressEvents: 0,
    });
  }
  const attempt = record.attempts.at(-1);
  if (!attempt) return;
  if (event.ev === "delivered" || event.ev === "result_delivered") attempt.delivered = true;
  if (event.message_type === "HANDOFF_STARTED") attempt.started = true;
  if (event.message_type === "HANDOFF_PROGRESS") {
    attempt.progressEvents++;
    attempt.activity = event.note;
  }
  if (event.ev === "stopping") attempt.stopping = event.note;
  if (event.outcome) {
    attempt.outcome = event.outcome;
    attempt.failure = failure;
  }
}
