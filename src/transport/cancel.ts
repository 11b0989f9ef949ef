import type { NewEvent } from "../handoff/events";
import { cancelled } from "../handoff/moves";
import type { HandoffRecord } from "../handoff/record";
import { currentAttempt } from "../handoff/record";
import type { Handoff } from "../ledger/handoff";
import { turnStatus } from "../process/status";
import { isTerminalState } from "../protocol/transitions";
import type { Context } from "./context";
import { drive } from "./drive";
import { betweenHandovers } from "./handover";

/** Records the cancel first, so that a crash cannot undo it, and then stops the turn. `undefined` if it had ended. */
export async function cancelHandoff(
  context: Context,
  handoff: Handoff,
  reason: string,
): Promise<{ inflight: boolean } | undefined> {
  let inflight = false;
  const decideCancel = (record: HandoffRecord): NewEvent | undefined => {
    if (isTerminalState(record.state)) return undefined;
    const attempt = currentAttempt(record);
    // A routed turn runs in another of the vendor's processes, which q2c cannot stop.
    inflight = attempt?.launch.route === "" && turnStatus(handoff.turn(attempt)).kind === "running";
    return cancelled(reason, inflight);
  };
  const recorded =
    !isTerminalState(handoff.record.state) && (await betweenHandovers(handoff, () => handoff.update(decideCancel)));
  await drive(context, handoff, { passive: true });
  return recorded ? { inflight } : undefined;
}
