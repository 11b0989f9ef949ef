import type { FailureClass, Leg, State } from "../protocol/enums";
import { canMove, isTerminal } from "../protocol/transitions";
import type { EventBody, Launch, Origin, Outcome, ReplyRef, TraceEvent } from "./events";

export interface Attempt {
  leg: Leg;
  /** Counted within its leg, from 1. */
  number: number;
  at: string;
  launch: Launch;
  delivered: boolean;
  started: boolean;
  progressEvents: number;
  /** Why q2c set out to stop the turn. */
  stopping?: string;
  outcome?: Outcome;
  failure?: Partial<Failure>;
}

export interface Failure {
  failure_class: FailureClass;
  reason_code: string;
  why: string;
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

export function applyEvent(record: HandoffRecord, event: EventBody & Pick<TraceEvent, "at" | "leg">): void {
  if (event.ev === "failure_notified") record.noticeOwed = false;
  if (isTerminal(record.state)) return;
  const { failure_class, reason_code, why } = event;
  const failure = why === undefined ? undefined : { failure_class, reason_code, why };
  applyToAttempt(record, event, failure);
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
  if (event.to_state === "DELIVERY_FAILED" || event.to_state === "EXPIRED") record.noticeOwed = true;
}

/** Adds what every event carries, and refuses a move that the protocol does not allow. */
export function stampEvents(
  record: HandoffRecord,
  bodies: readonly EventBody[],
  at: string,
): (EventBody & Pick<TraceEvent, "at" | "leg" | "from_state" | "request_id">)[] {
  let { state, leg } = record;
  return bodies.map((body) => {
    const stamped = {
      at,
      request_id: record.origin.request_id,
      leg,
      ...(body.to_state && { from_state: state }),
      ...body,
    };
    if (body.to_state && !canMove(state, body.to_state, leg))
      throw new Error(`the protocol has no move from ${state} to ${body.to_state}`);
    state = body.to_state ?? state;
    if (body.reply) leg = "result";
    return stamped;
  });
}

/** The latest attempt of the leg that the handoff is in. */
export function currentAttempt(record: HandoffRecord): Attempt | undefined {
  const attempt = record.attempts.at(-1);
  return attempt?.leg === record.leg ? attempt : undefined;
}

export function attemptName({ leg, number }: Pick<Attempt, "leg" | "number">): string {
  return `${leg}-${number}`;
}

/** The reply is in, and the only thing left is to hand it to a caller. */
export function awaitsCaller(record: HandoffRecord): boolean {
  return record.state === "RESPONDED" && record.origin.ack_by === "caller";
}

function applyToAttempt(
  record: HandoffRecord,
  event: EventBody & Pick<TraceEvent, "at" | "leg">,
  failure: Attempt["failure"],
): void {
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
  if (event.ev.endsWith("delivered")) attempt.delivered = true;
  if (event.message_type === "HANDOFF_STARTED") attempt.started = true;
  if (event.message_type === "HANDOFF_PROGRESS") attempt.progressEvents++;
  if (event.ev === "stopping") attempt.stopping = event.note;
  if (event.outcome) {
    attempt.outcome = event.outcome;
    attempt.failure = failure;
  }
}
