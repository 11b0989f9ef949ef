import type { Trouble } from "../ack-gate/receipt";
import { isTerminalState } from "../protocol/transitions";
import { type Attempt, awaitsCaller, currentAttempt, expiresAt, type HandoffRecord } from "./record";
import { mayBeAlive, type TurnStatus } from "./turn";

export interface Evidence {
  now: number;
  /** The current attempt's turn, if there is one. */
  turn?: TurnStatus;
  /** This process has just launched that turn, so its wrapper is about to claim it. */
  launching: boolean;
  /** When the turn's closing event was first seen. */
  closedAt?: number;
  /** How long the machine has slept since the launch. That time counts towards no limit of the turn. */
  sleptMs?: number;
  outputBytes?: number;
  trouble?: Trouble;
  /** A person asked to send a parked handoff again. */
  retry: boolean;
}

export type Step =
  | { do: "launch" }
  | { do: "wait"; for: "turn" | "back-off"; until: number; attempt: Attempt }
  | { do: "revoke"; attempt: Attempt }
  | { do: "time-out"; attempt: Attempt; why: string }
  | { do: "stop"; attempt: Attempt; group: number }
  | { do: "judge"; attempt: Attempt; turn: TurnStatus }
  | { do: "expire"; trouble?: Trouble }
  | { do: "retry" }
  | { do: "notify" }
  | { do: "rest" };

interface Limits {
  exit_grace_s: number;
  turn_timeout_s: number;
  max_output_mb: number;
}

/** What the evidence allows next. Pure, so every crash state can be tested without a process. */
export function decide(record: HandoffRecord, evidence: Evidence, limits: Limits): Step {
  const { now, turn } = evidence;
  if (isTerminalState(record.state)) return windDown(record, turn);
  if (record.noticeOwed) return { do: "notify" };
  const attempt = currentAttempt(record);
  const deadline = expiresAt(record);
  // An answer that came in time is collected however late q2c looks.
  if (attempt && turn?.kind === "exited" && isUnjudged(record, attempt) && turn.at <= deadline)
    return { do: "judge", attempt, turn };
  if (now >= deadline) return { do: "expire", trouble: evidence.trouble };
  if (record.state === "DELIVERY_FAILED") {
    return evidence.retry && !(turn && mayBeAlive(turn)) ? { do: "retry" } : { do: "rest" };
  }
  if (awaitsCaller(record)) return { do: "rest" };
  const step =
    attempt && turn && !attempt.outcome ? followTurn(attempt, turn, evidence, limits) : nextLaunch(attempt, now);
  return step.do === "wait" ? { ...step, until: Math.min(step.until, deadline) } : step;
}

function windDown(record: HandoffRecord, turn: TurnStatus | undefined): Step {
  const attempt = currentAttempt(record);
  if (attempt && turn?.kind === "unclaimed") return { do: "revoke", attempt };
  if (attempt && turn?.kind === "running") return { do: "stop", attempt, group: turn.pid };
  // What the turn had said and done by then is kept.
  if (attempt && !attempt.outcome && (turn?.kind === "exited" || turn?.kind === "vanished"))
    return { do: "judge", attempt, turn };
  return record.noticeOwed ? { do: "notify" } : { do: "rest" };
}

/** A turn that was parked without an exit status may still give a late answer. */
function isUnjudged(record: HandoffRecord, { outcome }: Attempt): boolean {
  return !outcome || (record.state === "DELIVERY_FAILED" && outcome.ran === "maybe" && outcome.exit_code === null);
}

function followTurn(attempt: Attempt, turn: TurnStatus, evidence: Evidence, limits: Limits): Step {
  const { now, launching, closedAt, sleptMs = 0, outputBytes = 0 } = evidence;
  const timeoutAt = Date.parse(attempt.at) + sleptMs + 1000 * limits.turn_timeout_s;
  const graceAt = (closedAt ?? Number.POSITIVE_INFINITY) + 1000 * limits.exit_grace_s;
  const wait: Step = { do: "wait", for: "turn", until: Math.min(timeoutAt, graceAt), attempt };
  const timeOut = (why: string): Step => ({ do: "time-out", attempt, why });
  switch (turn.kind) {
    case "unclaimed":
      return launching && now < timeoutAt ? wait : { do: "revoke", attempt };
    case "running":
      if (attempt.stopping) return { do: "stop", attempt, group: turn.pid };
      if (outputBytes > limits.max_output_mb * 2 ** 20)
        return timeOut(`the agent printed more than ${limits.max_output_mb} MiB (max_output_mb)`);
      if (now >= graceAt)
        return timeOut(`the agent closed its turn but had not exited ${limits.exit_grace_s} s later (exit_grace_s)`);
      return now >= timeoutAt ? timeOut(`the turn ran past ${limits.turn_timeout_s} s (turn_timeout_s)`) : wait;
    case "unknown":
      return now >= wait.until ? { do: "judge", attempt, turn } : wait;
    case "never-started":
    case "exited":
    case "vanished":
      return { do: "judge", attempt, turn };
  }
}

/** Only reached with no attempt yet, after proof that the last one never ran, or after a person's retry. */
function nextLaunch(last: Attempt | undefined, now: number): Step {
  const notBefore = Date.parse(last?.outcome?.busy?.not_before ?? "");
  return last && now < notBefore ? { do: "wait", for: "back-off", until: notBefore, attempt: last } : { do: "launch" };
}
