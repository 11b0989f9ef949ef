import { Handoff, loadHandoff, summaryOf, type Tombstone } from "../../ledger/handoff";
import { claimKey } from "../../ledger/keys";
import { publish } from "../../ledger/publish";
import { fileKey } from "../../protocol/ids";
import { reserveSession } from "../../sessions/drop";
import { createSession, sessionPath } from "../../sessions/store";
import { removeFile } from "../../support/durable";
import type { Context } from "../context";
import { findDuplicate } from "./duplicates";
import type { Prepared } from "./order";

export type Enqueued =
  { status: "created"; stored: Handoff } | { status: "duplicate_suppressed"; stored: Handoff | Tombstone };

/** Stores a prepared send, unless another has taken its key or id, before or meanwhile. */
export async function enqueue(context: Context, prepared: Prepared): Promise<Enqueued> {
  if ("duplicateOf" in prepared) return suppress(context, prepared, prepared.duplicateOf);
  const { home } = context;
  const { draft, identity, handoff, newSession, parties } = prepared;
  const { request_id, created_at } = handoff.envelope;
  await home.ensure();
  const startSession = async (): Promise<void> =>
    newSession && createSession(home, newSession, created_at, [{ at: created_at, place: handoff.origin.workspace }]);
  await Promise.all([startSession(), ...parties.map((session) => reserveSession(session, request_id))]);
  for (;;) {
    if (await publish(home, handoff, draft.idempotency_key === undefined)) break;
    const earlier = await findDuplicate(home, draft, identity).finally(
      () => newSession && removeFile(sessionPath(home, newSession.session_id)),
    );
    if (earlier) return suppress(context, prepared, earlier);
    // The rival that held the key has withdrawn.
    await startSession();
  }
  await tellParent(context, handoff.origin.parent_request_id, request_id);
  return { status: "created", stored: new Handoff(home, fileKey(request_id)) };
}

async function suppress({ home }: Context, { draft }: Prepared, stored: Handoff | Tombstone): Promise<Enqueued> {
  const { request_id, idempotency_key } = summaryOf(stored);
  // A repeat by request id may bring a key of its own, which must then find this handoff too.
  if (draft.idempotency_key && draft.idempotency_key !== idempotency_key) {
    await claimKey(home, { idempotency_key: draft.idempotency_key, request_id, staged: "" });
  }
  if (stored instanceof Handoff) await stored.update(() => ({ ev: "duplicate_suppressed" }));
  return { status: "duplicate_suppressed", stored };
}

async function tellParent({ home }: Context, parentId: string | undefined, childId: string): Promise<void> {
  const parent = parentId === undefined ? undefined : loadHandoff(home, parentId);
  if (parent instanceof Handoff) await parent.update(() => ({ ev: "child_created", child_request_id: childId }));
}
