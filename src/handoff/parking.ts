import { excerpt } from "../security/redact";
import type { Ending, Failure, NewEvent } from "./events";
import type { HandoffRecord } from "./record";

const QUOTED_CHARS = 400;

/** A finding, and what the agent said about it. */
export function quoting(finding: string, said: string, keep: "start" | "end" = "start"): string {
  const words = excerpt(said, QUOTED_CHARS, keep).replace(/\s+/g, " ");
  return words ? `${finding}: "${words}"` : finding;
}

/** Whether the agent may have done the work, which decides what its user is told to do next. */
export type Ran = "may-have-run" | "did-not-run";

/** The event that parks a handoff. Its `why` ends with what to do about it. */
export function parked(record: HandoffRecord, failure: Failure, ran: Ran, ending?: Ending): NewEvent {
  return {
    ev: "delivery_failed",
    to_state: "DELIVERY_FAILED",
    message_type: "HANDOFF_FAILED",
    ...withAdvice(record, failure, ran),
    ...ending,
  };
}

export function withAdvice(record: HandoffRecord, failure: Failure, ran: Ran): Failure {
  return { ...failure, why: `${failure.why}. ${advise(record, failure, ran)}` };
}

export function askAgainIfSafe(requestId: string): string {
  return `The agent may have done the work; if it is safe to ask again, run: ${retryCommand(requestId)}`;
}

function advise({ origin, leg }: HandoffRecord, { failure_class }: Failure, ran: Ran): string {
  const again = retryCommand(origin.request_id);
  if (failure_class === "CREDENTIAL_UNAVAILABLE") return `Log in to the agent, then run: ${again}`;
  if (failure_class === "SESSION_LOST") {
    const session = leg === "request" ? origin.receiver : origin.sender;
    return `Bind another with "q2c sessions bind --session ${session} --provider ID", then run: ${again}`;
  }
  if (leg === "result") return `The reply is stored and the receiver will not run again; to deliver it, run: ${again}`;
  return ran === "may-have-run"
    ? askAgainIfSafe(origin.request_id)
    : `The agent did not run; mend that, then run: ${again}`;
}

function retryCommand(requestId: string): string {
  return `q2c retry-delivery ${requestId}`;
}
