import type { Draft } from "../protocol/draft";
import { CALLER } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import { sha256 } from "../protocol/ids";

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

export function requireSameContent(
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
