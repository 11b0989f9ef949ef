import { attemptName } from "../handoff/attempt-files";
import type { Attempt } from "../handoff/record";
import { mayBeAlive } from "../handoff/turn";
import { ageMs } from "../ledger/claims";
import { Handoff, loadByKey } from "../ledger/handoff";
import { revoke, turnStatus } from "../process/status";
import { isTerminalState } from "../protocol/transitions";
import { overlaps, type Seated, seated } from "../sessions/seats";
import { removeFile } from "../support/durable";
import { recordInSession } from "./binding";

import type { Context } from "./context";
import { TurnWatch } from "./watch";

// How long an owner in another pid namespace is given to get from taking a seat to launching.
const UNSEEN_OWNER_MS = 10_000;

/** A handoff whose turn holds one of `seats`. Seats whose turn is over are freed on the way. */
export async function findOccupant(
  context: Context,
  seats: readonly string[],
  ownClaim?: string,
): Promise<Handoff | undefined> {
  for (const entry of seated(context.home)) {
    if (entry.claim.path === ownClaim || !overlaps(entry.seats, seats)) continue;
    // Read first: an owner that is gone by now can add nothing to the log that is read next.
    const owner = entry.claim.owner();
    const isThere = owner === "alive" || (owner === "unknown" && ageMs(entry.claim) < UNSEEN_OWNER_MS);
    const holder = loadByKey(context.home, entry.handoffKey);
    if (holder instanceof Handoff && (await stillHolds(context, holder, entry, isThere))) return holder;
    removeFile(entry.claim.path);
  }
  return undefined;
}

/** Frees the seats of this handoff's turns that are over. */
export async function vacate(context: Context, handoff: Handoff): Promise<void> {
  for (const entry of seated(context.home)) {
    if (entry.handoffKey !== handoff.key) continue;
    const isThere = entry.claim.owner() !== "gone";
    handoff.refresh();
    if (!(await stillHolds(context, handoff, entry, isThere))) removeFile(entry.claim.path);
  }
}

/** A session is busy because a turn is alive or about to be, never because a lock is fresh. */
async function stillHolds(context: Context, holder: Handoff, entry: Seated, ownerIsThere: boolean): Promise<boolean> {
  const attempt = holder.record.attempts.find((candidate) => attemptName(candidate) === entry.attemptName);
  const terminal = isTerminalState(holder.record.state);
  // Even a suspended owner keeps this seat, because it would launch without looking again.
  if (!attempt) return ownerIsThere && !terminal;
  const ownerActs = ownerIsThere && !entry.claim.isSuspended();
  if (attempt.outcome && attempt.outcome.ran !== "maybe") return false;
  const turn = holder.turn(attempt);
  if (!ownerActs && turnStatus(turn).kind === "unclaimed") revoke(turn);
  const status = turnStatus(turn);
  // Cancelling is how a person frees a session from a turn that nobody can see.
  if (mayBeAlive(status)) return !(status.kind === "unknown" && terminal);
  if (attempt.outcome || status.kind === "never-started") return false;
  if (ownerActs && !terminal) return true;
  await adoptBinding(context, holder, attempt);
  return false;
}

/** Nobody has judged this turn, and the next one must resume the provider session that it started. */
async function adoptBinding(context: Context, holder: Handoff, attempt: Attempt): Promise<void> {
  const watch = new TurnWatch(holder, attempt, context.adapters.forOutput(attempt.launch.adapter));
  await recordInSession(context.home, attempt.launch, watch.finish(turnStatus(watch.turn)).receipt);
}
