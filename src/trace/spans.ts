import type { Attempt, HandoffRecord } from "../handoff/record";
import { isTerminalState } from "../protocol/transitions";

/** A stretch of a handoff's life: a turn, or the wait before or after one. */
export interface Span {
  name: string;
  startMs: number;
  endMs: number;
  attempt?: Attempt;
}

export function spansOf(record: HandoffRecord, now: number): Span[] {
  const resting = isTerminalState(record.state) || record.state === "DELIVERY_FAILED";
  const endMs = resting ? Date.parse(record.since) : now;
  const spans: Span[] = [];
  let cursor = Date.parse(record.createdAt);
  const extend = (name: string, to: number, attempt?: Attempt): void => {
    spans.push({ name, startMs: cursor, endMs: Math.max(cursor, to), attempt });
    cursor = Math.max(cursor, to);
  };
  let previous: Attempt | undefined;
  for (const attempt of record.attempts) {
    extend(waitName(previous), Date.parse(attempt.at));
    extend(
      `${attempt.leg} turn ${attempt.number}`,
      attempt.outcome ? Date.parse(attempt.outcome.ended_at) : endMs,
      attempt,
    );
    previous = attempt;
  }
  if (!previous) extend(record.origin.imported_attempts?.request ? "before the import" : "queued", endMs);
  else if (previous.outcome && (!resting || (record.reply && record.origin.ack_by === "caller")))
    extend(waitName(previous), endMs);
  return spans;
}

function waitName(previous: Attempt | undefined): string {
  if (!previous) return "queued";
  return previous.failure ? "wait to retry" : "wait for sender";
}

/** How an attempt ended, in a word or two. */
export function attemptResult(record: HandoffRecord, { outcome, failure }: Attempt): string {
  if (failure) return failure.reason_code ?? "failed";
  // A turn that was stopped has met no gate.
  if (outcome && Object.keys(outcome.gates).length > 0) return "passed";
  return isTerminalState(record.state) ? record.state.toLowerCase() : "open";
}
