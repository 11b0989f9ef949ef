import { type Handoff, loadHandoff, summaryOf, type Tombstone } from "../../ledger/handoff";
import type { Home } from "../../ledger/home";
import { findByKey } from "../../ledger/publish";
import type { Draft } from "../../protocol/draft";
import { CALLER } from "../../protocol/enums";
import { Q2cError } from "../../protocol/errors";
import { sha256 } from "../../protocol/ids";

type Content = Pick<
  Draft,
  "sender" | "receiver" | "handoff_type" | "payload" | "repo_ref" | "commit_ref" | "artifact_refs"
>;

/** The content that makes two sends the same: all as typed, but the workspace as resolved, and not the expiry. */
export function fingerprintOf(content: Content, workspace: string): string {
  const { sender, receiver, handoff_type, payload, repo_ref, commit_ref, artifact_refs } = content;
  const artifacts = artifact_refs.map(({ type, ref, digest }) => [type, ref, digest ?? ""]);
  return sha256(
    JSON.stringify([
      sender ?? CALLER,
      receiver,
      handoff_type || "handoff",
      sha256(payload),
      workspace,
      repo_ref ?? "",
      commit_ref ?? "",
      artifacts,
    ]),
  );
}

/** The earlier handoff that a send repeats. Different content under its key or id is refused. */
export async function findDuplicate(
  home: Home,
  draft: Draft,
  fingerprint: string,
): Promise<Handoff | Tombstone | undefined> {
  if (!home.check()) return undefined;
  const byKey = draft.idempotency_key === undefined ? undefined : await findByKey(home, draft.idempotency_key);
  const byId = draft.request_id === undefined ? undefined : loadHandoff(home, draft.request_id);
  for (const earlier of [byKey, byId]) if (earlier) requireSameContent(summaryOf(earlier), draft, fingerprint);
  return byKey ?? byId;
}

function requireSameContent(
  earlier: { request_id: string; fingerprint: string },
  draft: Draft,
  fingerprint: string,
): void {
  // An imported handoff may have no workspace at all.
  if (earlier.fingerprint === fingerprint || (!draft.workspace_ref && earlier.fingerprint === fingerprintOf(draft, "")))
    return;
  const detail = `this idempotency key or request id belongs to ${earlier.request_id}, whose addresses, type, payload, workspace or refs differ; use a new one`;
  throw new Q2cError("IDEMPOTENCY_CONFLICT", detail, `q2c inspect ${earlier.request_id}`);
}
