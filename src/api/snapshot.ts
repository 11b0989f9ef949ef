import type { Handoff, Tombstone } from "../ledger/handoff";
import type { Home } from "../ledger/home";
import { notFound } from "../ledger/lookup";
import { withoutProtocolLines } from "../protocol/lines";
import type { Snapshot } from "../trace/snapshot";
import { livenessOfHandoff } from "../transport/liveness";

export function takeSnapshot(handoff: Handoff): Snapshot {
  const { record, events, directory } = handoff;
  return { record, events, directory, header: handoff.header(), liveness: livenessOfHandoff(handoff) };
}

/** The verified reply without q2c's own lines. */
export function readableReply(handoff: Handoff): string | undefined {
  const stored = handoff.reply();
  return stored && withoutProtocolLines(stored, handoff.record.origin.nonce);
}

export async function whyAbsent(home: Home, typed: string, tombstone: Tombstone | undefined): Promise<string> {
  return tombstone ? `${tombstone.request_id} ended ${tombstone.state} and has been purged` : notFound(home, typed);
}
