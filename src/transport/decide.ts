import type { Config } from "../config/schema";
import { mayBeAlive, type TurnStatus } from "../process/status";
import { isTerminal } from "../protocol/transitions";
import { type Attempt, awaitsCaller, currentAttempt, type HandoffRecord } from "../trace/record";

export interface Evidence {
  now: number;
  /** The current attempt's turn, if there is one. */
  turn?: TurnStatus;
  /** This process has just launched that turn, so its wrapper is about to claim it. */
  launching: boolean;
  /** When the turn's closing event was first seen. */
  closedAt?: number;
  /** A person asked to send a parked handoff again. */
  retry: boolean;
}

export type Step =
  | { do: "launch" }
  | { do: "wait"; for: "turn" | "back-off"; until: number }
  | { do: "revoke" }
  | { do: "time-out"; why: string }
  | { do: "stop"; group: number }
  | { do: "judge" }
  | { do: "expire" }
  | { do: "retry" }
  | { do: "notify" }
  | { do: "rest" };

type Limits = Pick<Config, "exit_grace_s" | "turn_timeout_s">;

/** What the evidence allows next. Pure, so every crash state can be tested without a process. */
export function decide(record: HandoffRecord, evidence: Evidence, limits: Limits): Step {
  const { now, turn } = evidence;
  if (isTerminal(record.state)) return windDown(record, turn);
  if (record.noticeOwed) return { do: "notify" };
  const attempt = currentAttempt(record);
  const expiresAt = record.reply
    ? Number.POSITIVE_INFINITY
    : Date.parse(record.origin.expires_at) || Number.POSITIVE_INFINITY;
  // An answer that came in time is collected however late q2c looks.
  if (attempt && turn?.kind === "exited" && isUnjudged(record, attempt) && turn.at <= expiresAt) return { do: "judge" };
  if (now >= expiresAt) return { do: "expire" };
  if (record.state === "DELIVERY_FAILED") {
    return evidence.retry && !(turn && mayBeAlive(turn)) ? { do: "retry" } : { do: "rest" };
  }
  if (awaitsCaller(record)) return { do: "rest" };
  const step =
    attempt && turn && !attempt.outcome ? followTurn(attempt, turn, evidence, limits) : nextLaunch(attempt, now);
  return step.do === "wait" ? { ...step, until: Math.min(step.until, expiresAt) } : step;
}

function windDown(record: HandoffRecord, turn: TurnStatus | undefined): Step {
  if (turn?.kind === "unclaimed") return { do: "revoke" };
  if (turn?.kind === "running") return { do: "stop", group: turn.pid };
  return record.noticeOwed ? { do: "notify" } : { do: "rest" };
}

/** A turn that was parked without an exit status may still give a late answer. */
function isUnjudged(record: HandoffRecord, { outcome }: Attempt): boolean {
  return !outcome || (record.state === "DELIVERY_FAILED" && outcome.ran === "maybe" && outcome.exit_code === null);
}

function followTurn(attempt: Attempt, turn: TurnStatus, { now, launching, closedAt }: Evidence, limits: Limits): Step {
  const timeoutAt = Date.parse(attempt.at) + 1000 * limits.turn_timeout_s;
  const graceAt = (closedAt ?? Number.POSITIVE_INFINITY) + 1000 * limits.exit_grace_s;
  const wait: Step = { do: "wait", for: "turn", until: Math.min(timeoutAt, graceAt) };
  switch (turn.kind) {
    case "unclaimed":
      return launching && now < timeoutAt ? wait : { do: "revoke" };
    case "running":
      if (attempt.stopping) return { do: "stop", group: turn.pid };
      if (now >= graceAt)
        return {
          do: "time-out",
          why: `the agent closed its turn but had not exited ${limits.exit_grace_s} s later (exit_grace_s)`,
        };
      return now >= timeoutAt
        ? { do: "time-out", why: `the turn ran past ${limits.turn_timeout_s} s (turn_timeout_s)` }
        : wait;
    case "unknown":
      return now >= wait.until ? { do: "judge" } : wait;
    case "never-started":
    case "exited":
    case "vanished":
      return { do: "judge" };
  }
}

/** Only reached with no attempt yet, after proof that the last one never ran, or after a person's retry. */
function nextLaunch(last: Attempt | undefined, now: number): Step {
  const notBefore = Date.parse(last?.outcome?.busy?.not_before ?? "");
  return now < notBefore ? { do: "wait", for: "back-off", until: notBefore } : { do: "launch" };
}
