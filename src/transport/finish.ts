import type { Handoff } from "../ledger/handoff";
import { settle } from "../ledger/open";
import { turnStatus } from "../process/status";
import { isTerminal } from "../protocol/transitions";
import { awaitsCaller, currentAttempt } from "../trace/record";
import type { Context } from "./context";
import { drive } from "./drive";
import { acked, cancelled } from "./moves";

/** The result leg of a handoff whose sender is the caller, recorded once the reply has been written to it. */
export async function acknowledgeForCaller(handoff: Handoff): Promise<void> {
  if (await handoff.update((record) => (awaitsCaller(record) ? acked("caller") : undefined))) await settle(handoff);
}

/** Records the cancel first, so that a crash cannot undo it, and then stops the turn. `undefined` if it had ended. */
export async function cancel(
  context: Context,
  handoff: Handoff,
  reason: string,
): Promise<{ inflight: boolean } | undefined> {
  let inflight = false;
  const recorded = await handoff.update((record) => {
    if (isTerminal(record.state)) return undefined;
    const attempt = currentAttempt(record);
    // A routed turn runs in another of the vendor's processes, which q2c cannot stop.
    inflight = attempt?.launch.route === "" && turnStatus(handoff.turn(attempt)).kind === "running";
    return cancelled(reason, inflight);
  });
  await drive(context, handoff, { passive: true });
  return recorded ? { inflight } : undefined;
}
