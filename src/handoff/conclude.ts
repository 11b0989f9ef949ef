import type { Shape } from "../ack-gate/json-reply";
import { judge, type Verdict } from "../ack-gate/judge";
import type { Receipt, Refusal } from "../ack-gate/receipt";
import { sha256 } from "../protocol/ids";
import { withoutProtocolLines } from "../protocol/lines";
import { isoTime } from "../protocol/time";
import { isTerminalState } from "../protocol/transitions";
import { excerpt } from "../security/redact";
import { replyFileName } from "./attempt-files";
import type { Ending, Failure, NewEvent, Outcome, Work } from "./events";
import { acked, observed, startedByReply } from "./moves";
import { parked, quoting, withAdvice } from "./parking";
import type { Attempt, HandoffRecord } from "./record";
import type { TurnStatus } from "./turn";
import { workOf } from "./work";

const FIRST_BACK_OFF_MS = 250;
const MAX_BACK_OFF_MS = 15_000;
// Longer than a vendor is known to hold a session after its window has closed.
const UNREACHABLE_PATIENCE_MS = 90_000;
const STDERR_CHARS = 1000;

/** All that is known of a turn that is over, or that has been out of sight for too long. */
export interface Findings {
  now: number;
  turn: TurnStatus;
  receipt: Receipt;
  stderrTail: string;
  adapter: { terminalEvidence: boolean; showsDelivery: boolean };
  /** The command that opens the session in the vendor's own interface. */
  resume?: string;
  shape?: Shape;
  /** Some q2c saw the turn run, as opposed to finding its output afterwards. */
  watched: boolean;
  turnTimeoutMs: number;
}

export interface Conclusion {
  events: NewEvent[];
  /** To be stored as the attempt's `.reply` before the events are. */
  text?: string;
}

/** The events that end an attempt. Pure. A leg is repeated only on proof that the agent never took the message. */
export function conclude(record: HandoffRecord, attempt: Attempt, findings: Findings): Conclusion {
  const { turn, receipt } = findings;
  if (turn.kind === "never-started") return { events: [neverStarted(record, attempt, turn.cause, findings)] };
  const hasEnded = isTerminalState(record.state);
  const isRefusal = turn.kind === "exited" && !receipt.started && !receipt.record?.success && !attempt.outcome;
  if (receipt.refusal && isRefusal && !hasEnded)
    return { events: [refused(record, attempt, receipt.refusal, findings)] };
  const verdict = judge(receipt, exitCodeOf(turn), {
    leg: attempt.leg,
    nonce: record.origin.nonce,
    providerSessionId: attempt.launch.provider_session_id,
    terminalEvidence: findings.adapter.terminalEvidence,
    shape: findings.shape,
  });
  const { text, gates, failure } = verdict;
  const work = workOf(attempt, findings);
  const ran = turn.kind === "exited" ? "yes" : "maybe";
  const outcome: Outcome = { ...outcomeOf(findings), ran, gates, work, usage: work.usage };
  if (!failure && !hasEnded) return passed(record, attempt, text, outcome, findings);
  const end = { attempt: attempt.number, outcome: { ...outcome, unverified_sha256: text ? sha256(text) : undefined } };
  const events: NewEvent[] =
    failure && !hasEnded
      ? failed(record, attempt, explainFailure(attempt, { ...verdict, failure }, work, findings), end, findings)
      : [{ ev: "turn_stopped", ...end, outcome: { ...end.outcome, gates: {} } }];
  return { events, text: text || undefined };
}

function passed(
  record: HandoffRecord,
  attempt: Attempt,
  text: string,
  outcome: Outcome,
  { receipt, adapter, watched }: Findings,
): Conclusion {
  const seen = watched
    ? observed(record, attempt, { delivered: receipt.delivered, started: true }, adapter.showsDelivery)
    : [];
  const start =
    watched || attempt.started || attempt.outcome ? seen : [startedByReply(record, attempt, adapter.showsDelivery)];
  const end = { attempt: attempt.number, outcome };
  if (attempt.leg === "result") return { events: [...start, acked("agent", end)] };
  const only_protocol = withoutProtocolLines(text, record.origin.nonce).trim() === "";
  const reply = {
    file: replyFileName(attempt),
    sha256: sha256(text),
    bytes: Buffer.byteLength(text),
    only_protocol,
  };
  return {
    text,
    events: [...start, { ev: "responded", to_state: "RESPONDED", message_type: "HANDOFF_RESULT", reply, ...end }],
  };
}

function failed(
  record: HandoffRecord,
  attempt: Attempt,
  failure: Failure,
  end: Ending,
  { receipt, adapter }: Findings,
): NewEvent[] {
  if (attempt.outcome) return [{ ev: "late_answer_failed", ...withAdvice(record, failure, "may-have-run"), ...end }];
  const started = receipt.started || (!adapter.showsDelivery && receipt.record !== undefined);
  return [
    ...observed(record, attempt, { ...receipt, started }, adapter.showsDelivery),
    parked(record, failure, "may-have-run", end),
  ];
}

/** The cause comes first where the agent shows one. The gate only noticed it. */
function explainFailure(
  attempt: Attempt,
  { failure: { failure_class, reason_code, finding }, text }: Required<Verdict>,
  { denied }: Work,
  { receipt, turn, stderrTail }: Findings,
): Failure {
  const said = receipt.error ?? receipt.trouble?.text;
  if (attempt.stopping) {
    const why = quoting(attempt.stopping, said ?? "");
    return { failure_class: receipt.trouble?.cause ?? "PROCESS_TIMEOUT", reason_code, why };
  }
  const because = (why: string): Failure => ({ failure_class, reason_code, why });
  if (turn.kind === "unknown")
    return because("this q2c cannot see the turn's processes, and it has left no exit status");
  if (said) return because(quoting(turn.kind === "exited" ? "the agent's turn failed" : finding, said));
  if (!receipt.record?.success || reason_code === "NONZERO_EXIT") return because(quoting(finding, stderrTail, "end"));
  const refusals = denied.length > 0 ? `, after it was refused ${denied.map(({ tool }) => tool).join(", ")}` : "";
  return because(quoting(finding + refusals, text));
}

function neverStarted(record: HandoffRecord, attempt: Attempt, cause: string, findings: Findings): NewEvent {
  const outcome = outcomeOf(findings);
  if (cause === "")
    return retry(
      attempt,
      { ...outcome, charged: false },
      { reason_code: "NOT_LAUNCHED", why: "q2c stopped before it launched the agent" },
    );
  return withinBudget(record, attempt, outcome, {
    failure_class: "ADAPTER_UNAVAILABLE",
    reason_code: "NOT_STARTED",
    why: cause,
  });
}

function refused(record: HandoffRecord, attempt: Attempt, refusal: Refusal, findings: Findings): NewEvent {
  const { receipt, stderrTail } = findings;
  const outcome = outcomeOf(findings);
  const quote = (finding: string): string =>
    receipt.error ? quoting(finding, receipt.error) : quoting(finding, stderrTail, "end");
  switch (refusal.kind) {
    case "unknown-session": {
      const lost = {
        reason_code: "UNKNOWN_SESSION",
        why: quote(`the agent does not know session ${attempt.launch.provider_session_id}`),
      };
      if (attempt.launch.unproven) return retry(attempt, { ...outcome, charged: false }, lost);
      return park(record, attempt, outcome, { ...lost, failure_class: "SESSION_LOST" });
    }
    case "not-started": {
      const failure: Failure = {
        failure_class: receipt.cause ?? "ADAPTER_UNAVAILABLE",
        reason_code: "NOT_STARTED",
        why: quote("the agent would not start a turn"),
      };
      const mayPass =
        failure.failure_class === "ADAPTER_UNAVAILABLE" || failure.failure_class === "UPSTREAM_UNAVAILABLE";
      return (mayPass ? withinBudget : park)(record, attempt, outcome, failure);
    }
    case "busy":
      return busy(
        record,
        attempt,
        refusal,
        findings,
        `${quote("the agent's session is in use")}${refusal.advice ? `. ${refusal.advice.replace(/\.$/, "")}` : ""}`,
      );
  }
}

function busy(
  record: HandoffRecord,
  attempt: Attempt,
  refusal: Refusal & { kind: "busy" },
  findings: Findings,
  why: string,
): NewEvent {
  const { now, turnTimeoutMs } = findings;
  const outcome = { ...outcomeOf(findings), charged: false };
  const waits = sinceRetry(record).filter((earlier) => earlier.outcome?.busy);
  const patienceMs = Math.min(turnTimeoutMs, refusal.advice ? UNREACHABLE_PATIENCE_MS : turnTimeoutMs);
  if (now - Date.parse((waits[0] ?? attempt).at) >= patienceMs) {
    return park(record, attempt, outcome, { failure_class: "ADAPTER_UNAVAILABLE", reason_code: "SESSION_BUSY", why });
  }
  const not_before = isoTime(now + Math.min(MAX_BACK_OFF_MS, FIRST_BACK_OFF_MS * 2 ** waits.length));
  return retry(
    attempt,
    { ...outcome, busy: { route: refusal.route ?? "", not_before } },
    { reason_code: "SESSION_BUSY", why },
  );
}

function withinBudget(record: HandoffRecord, attempt: Attempt, outcome: Outcome, failure: Failure): NewEvent {
  const spent = sinceRetry(record).filter((earlier) => earlier.outcome?.charged).length + 1;
  return spent < record.origin.attempts_max
    ? retry(attempt, outcome, failure)
    : park(record, attempt, outcome, failure);
}

function retry(attempt: Attempt, outcome: Outcome, failure: Partial<Failure>): NewEvent {
  return { ev: "delivery_retry", to_state: "DELIVERY_RETRY", attempt: attempt.number, outcome, ...failure };
}

function park(record: HandoffRecord, attempt: Attempt, outcome: Outcome, failure: Failure): NewEvent {
  return parked(record, failure, "did-not-run", { attempt: attempt.number, outcome });
}

function sinceRetry(record: HandoffRecord): Attempt[] {
  return record.attempts.slice(record.budgetFrom).filter(({ leg }) => leg === record.leg);
}

function outcomeOf({ now, turn, receipt, stderrTail }: Findings): Outcome {
  return {
    ran: "no",
    charged: true,
    exit_code: exitCodeOf(turn),
    ended_at: isoTime(turn.kind === "exited" ? turn.at : now),
    gates: {},
    provider_session_id: receipt.announcedSessionId,
    pid: turn.kind === "exited" ? turn.pid : undefined,
    stderr_tail: excerpt(stderrTail, STDERR_CHARS, "end") || undefined,
  };
}

function exitCodeOf(turn: TurnStatus): number | null {
  return turn.kind === "exited" ? turn.exitCode : null;
}
