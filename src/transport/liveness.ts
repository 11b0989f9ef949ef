import { currentAttempt } from "../handoff/record";
import type { Liveness } from "../handoff/turn";
import { claimsIn, isActing } from "../ledger/claims";
import type { Handoff } from "../ledger/handoff";
import { turnStatus } from "../process/status";
import { isTerminalState } from "../protocol/transitions";

/** Whether a turn, or else a q2c that will start one, is at work on a handoff. `undefined` once it is terminal. */
export function livenessOfHandoff(handoff: Handoff): Liveness | undefined {
  if (isTerminalState(handoff.record.state)) return undefined;
  const attempt = currentAttempt(handoff.record);
  const status = attempt && turnStatus(handoff.turn(attempt));
  if (status?.kind === "running") return "alive";
  if (status?.kind === "unknown") return "unknown";
  const drivers = ["driver", "relay"]
    .flatMap((kind) => claimsIn(handoff.directory, kind))
    .map((claim) => claim.owner());
  return drivers.find((owner) => owner === "alive") ?? drivers.find((owner) => owner === "unknown") ?? "gone";
}

export function hasLiveDriver(handoff: Handoff): boolean {
  return claimsIn(handoff.directory, "driver").some(isActing);
}

/** Whether another q2c drives it, or has been started to. */
export function isInOtherHands(handoff: Handoff): boolean {
  return ["driver", "relay"]
    .flatMap((kind) => claimsIn(handoff.directory, kind))
    .some((claim) => !claim.isOwn && isActing(claim));
}
