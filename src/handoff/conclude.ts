import { judge, type Verdict } from "../ack-gate/judge";
import type { Receipt, Refusal } from "../ack-gate/receipt";
import { sha256 } from "../protocol/ids";
import { withoutProtocolLines } from "../protocol/lines";
import { isoTime } from "../protocol/time";
import { excerpt } from "../security/redact";
import { replyFileName } from "./attempt-files";
import type { Failure, NewEvent, Outcome } from "./events";
import { acked, observed, startedByReply } from "./moves";
import { parked, withAdvice } from "./parking";
import type { Attempt, HandoffRecord } from "./record";
import type { TurnStatus } from "./turn";

const FIRST_BACK_OFF_MS = 250;
const MAX_BACK_OFF_MS = 15_000;
// Longer than a vendor is known to hold a session after its window has closed.
const UNREACHABLE_PATIENCE_MS = 90_000;
const QUOTED_CHARS = 400;
const STDERR_CHARS = 1000;

/** All that is known of a turn that is over, or that has been out of sight for too long. */
export interface Findings {
  now: number;
  turn: TurnStatus;
  receipt: Receipt;
  stderrTail: string;
  adapter: { terminalEvidence: boolean; showsDelivery: boolean };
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
  if (receipt.refusal && turn.kind === "exited" && !receipt.started && !receipt.record?.success && !attempt.outcome) {
    return { events: [refused(record, attempt, receipt.refusal, findings)] };
  }
  const verdict = judge(receipt, exitCodeOf(turn), {
    leg: attempt.leg,
    nonce: record.origin.nonce,
    providerSessionId: attempt.launch.provider_session_id,
    terminalEvidence: findings.adapter.terminalEvidence,
  });
  const outcome: Outcome = {
    ...outcomeOf(findings),
    ran: turn.kind === "exited" ? "yes" : "maybe",
    gates: verdict.gates,
  };
  return verdict.failure
    ? failed(record, attempt, verdict.failure, outcome, findings)
    : passed(record, attempt, outcome, findings);
}

function passed(
  record: HandoffRecord,
  attempt: Attempt,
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
  const text = receipt.record?.text ?? "";
  const only_protocol = withoutProtocolLines(text, record.origin.nonce) === "";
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
  gate: NonNullable<Verdict["failure"]>,
  outcome: Outcome,
  findings: Findings,
): Conclusion {
  const { receipt, turn, adapter } = findings;
  const text = receipt.record?.text || receipt.partialText || undefined;
  const finding =
    attempt.stopping ??
    (turn.kind === "unknown"
      ? "the turn was started where this q2c cannot see its processes, and has left no exit status"
      : gate.finding);
  const said = gate.failure_class === "ATTRIBUTION_FAILED" ? text : receipt.error;
  const failure: Failure = {
    failure_class: attempt.stopping ? "PROCESS_TIMEOUT" : gate.failure_class,
    reason_code: gate.reason_code,
    why: explain(finding, said || findings.stderrTail, !said),
  };
  const end = { attempt: attempt.number, outcome: { ...outcome, unverified_sha256: text && sha256(text) } };
  if (attempt.outcome)
    return { text, events: [{ ev: "late_answer_failed", ...withAdvice(record, failure, "may-have-run"), ...end }] };
  const started = receipt.started || (!adapter.showsDelivery && receipt.record !== undefined);
  return {
    text,
    events: [
      ...observed(record, attempt, { ...receipt, started }, adapter.showsDelivery),
      parked(record, failure, "may-have-run", end),
    ],
  };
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
  const quote = (finding: string): string => explain(finding, receipt.error || stderrTail, !receipt.error);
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

function explain(finding: string, said: string, isStderr: boolean): string {
  const words = excerpt(said, QUOTED_CHARS, isStderr ? "end" : "start").replace(/\s+/g, " ");
  return words ? `${finding}: "${words}"` : finding;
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
    usage: receipt.usage,
  };
}

function exitCodeOf(turn: TurnStatus): number | null {
  return turn.kind === "exited" ? turn.exitCode : null;
}
