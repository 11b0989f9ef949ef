import { awaitsCaller, awaitsReceiver } from "../handoff/record";
import { Handoff } from "../ledger/handoff";
import { ignoreDamage, loadOrReport } from "../ledger/scan";
import { fileKey } from "../protocol/ids";
import { isTerminalState } from "../protocol/transitions";
import { hasLiveDriver } from "./liveness";

/** The earlier lines of a handoff's batch whose turns must come first, oldest first. */
export function pendingBefore(handoff: Handoff): Handoff[] {
  const pending: Handoff[] = [];
  for (let id = handoff.record.attempts.length === 0 && handoff.record.origin.after; id; ) {
    const earlier = loadOrReport(handoff.home, fileKey(id), ignoreDamage);
    if (!(earlier instanceof Handoff)) break;
    if (awaitsReceiver(earlier.record)) pending.push(earlier);
    // One that was launched came after all before it, and one with a driver is kept in order by that driver.
    if (earlier.record.attempts.length > 0 || hasLiveDriver(earlier)) break;
    id = earlier.record.origin.after;
  }
  return pending.reverse();
}

/** The handoffs that this one's turn sent, and that would still start or run a turn of their own. */
export function unfinishedChildren({ home, events }: Handoff): Handoff[] {
  return events
    .flatMap(({ child_request_id: id }) => (id && loadOrReport(home, fileKey(id), ignoreDamage)) || [])
    .filter((child) => child instanceof Handoff)
    .filter(({ record }) => !isTerminalState(record.state) && !awaitsCaller(record));
}
