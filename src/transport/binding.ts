import type { Receipt } from "../ack-gate/receipt";
import type { Launch } from "../handoff/events";
import type { Home } from "../ledger/home";
import { placeOf } from "../sessions/place";
import type { Session, SessionEntry } from "../sessions/session";
import { loadSession } from "../sessions/store";

/** Records what a turn has shown about its provider session. Safe to repeat, from any process. */
export async function recordInSession(home: Home, launch: Launch, receipt: Receipt): Promise<void> {
  const session = loadSession(home, launch.session);
  await session?.update(() => {
    const change = launch.fresh || launch.unproven ? bindingChange(session, launch, receipt) : undefined;
    // A person may have bound the session to another since this turn began.
    const isCurrent =
      (change?.bind?.provider_session_id ?? session.current?.id) ===
      (launch.provider_session_id || receipt.announcedSessionId);
    if (!isCurrent || receipt.refusal) return change;
    const { turn_id } = launch;
    const place =
      session.place || session.profile.workspace ? undefined : (placeOf(home, session)?.path ?? launch.workspace);
    const isCounted = session.current?.byPerson || session.entries.some(({ totals }) => totals?.turn_id === turn_id);
    const totals = receipt.totals && !isCounted ? { turn_id, ...receipt.totals } : undefined;
    return change || place || totals ? { ...change, place, totals } : undefined;
  });
}

function bindingChange(session: Session, launch: Launch, receipt: Receipt): Omit<SessionEntry, "at"> | undefined {
  const { current } = session;
  const id = launch.provider_session_id || receipt.announcedSessionId;
  if (!id) return undefined;
  const proven = (receipt.record?.success && receipt.record.sessionId === id) || undefined;
  if (current?.id !== id) {
    const isFirst = launch.fresh && !receipt.refusal && session.bindings.length === launch.bindings;
    return isFirst ? { bind: { provider_session_id: id, reason: "first turn", by: "q2c" }, proven } : undefined;
  }
  if (current.proven) return undefined;
  if (receipt.refusal?.kind === "unknown-session")
    return { bind: { provider_session_id: "", reason: "the agent did not keep it", by: "q2c" } };
  return proven && { proven };
}
