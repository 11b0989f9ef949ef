import type { Receipt } from "../ack-gate/receipt";
import type { Launch } from "../handoff/events";
import type { Home } from "../ledger/home";
import type { Session, SessionEntry } from "../sessions/session";
import { mustLoadSession } from "../sessions/store";

/** Records what a turn has shown about its provider session. Safe to repeat, from any process. */
export async function recordBinding(home: Home, launch: Launch, receipt: Receipt): Promise<void> {
  if (!launch.fresh && !launch.unproven) return;
  const session = mustLoadSession(home, launch.session);
  await session.update(() => bindingChange(session, launch, receipt));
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
