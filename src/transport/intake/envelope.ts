import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pinArtifact } from "../../artifacts/verify";
import type { Draft } from "../../protocol/draft";
import { PROTOCOL_VERSION } from "../../protocol/enums";
import type { Artifact, Envelope } from "../../protocol/envelope";
import { Q2cError } from "../../protocol/errors";
import { randomHex } from "../../protocol/ids";
import { isoTime, parseMoment, parseTimestamp } from "../../protocol/time";
import type { PathPolicy } from "../../security/paths";
import { suspectsSecret } from "../../security/redact";
import type { Call } from "../context";

const CLOCK_SKEW_MS = 86_400_000;

interface Resolved {
  sender: string;
  receiver: string;
  workspace: string;
  /** The parent's, when an agent sends from inside a handoff. */
  correlationId: string | undefined;
  caller: Call;
  repo: string;
  commit: string;
}

/** A draft with everything that its sender left out, and with its paths judged and its artifacts pinned. */
export async function buildEnvelope(draft: Draft, resolved: Resolved, policy: PathPolicy): Promise<Envelope> {
  const { workspace, correlationId, caller, repo, commit, ...parties } = resolved;
  const now = Date.now();
  const createdMs = draft.created_at ? parseTimestamp("created_at", draft.created_at) : now;
  if (createdMs < 0 || createdMs > now + CLOCK_SKEW_MS)
    throw new Q2cError(
      "BAD_TIMESTAMP",
      `created_at "${draft.created_at}" is before 1970 or in the future; leave it out to mean now`,
    );
  const expiresMs = draft.expires_at ? parseMoment("the expiry", draft.expires_at, now, 1) : undefined;
  if (expiresMs !== undefined && expiresMs <= createdMs) {
    throw new Q2cError(
      "EXPIRES_BEFORE_CREATED",
      `the expiry "${draft.expires_at}" is not after the time of creation, ${isoTime(createdMs)}`,
    );
  }
  const artifact_refs: Artifact[] = [];
  for (const artifact of draft.artifact_refs)
    artifact_refs.push(await pinArtifact(artifact, { repo, workspace, caller }, policy));
  const digits = randomHex(16);
  return {
    ...draft,
    protocol_version: PROTOCOL_VERSION,
    message_type: "HANDOFF_REQUEST",
    message_id: draft.message_id ?? `msg-${randomHex(16)}`,
    request_id: draft.request_id ?? `req-${digits}`,
    correlation_id: draft.correlation_id ?? correlationId ?? `cor-${randomHex(16)}`,
    idempotency_key: draft.idempotency_key ?? `idem-${digits}`,
    ...parties,
    session_id: draft.session_id ?? parties.sender,
    handoff_type: draft.handoff_type || "handoff",
    created_at: isoTime(createdMs),
    expires_at: expiresMs === undefined ? "" : isoTime(expiresMs),
    workspace_ref: draft.workspace_ref ? workspace : "",
    repo_ref: repo,
    commit_ref: commit,
    artifact_refs,
    metadata: draft.metadata ?? {},
  };
}

/** A repo is a path if it looks like one or exists; otherwise it is a URL or a name, which q2c only passes on. */
export function resolveRepo(typed: string, policy: PathPolicy): string {
  if (/^[a-z][\w+.-]*:\/\/[^/]*:[^/]*@/i.test(typed) || (/^https?:\/\/[^/]*@/i.test(typed) && suspectsSecret(typed))) {
    throw new Q2cError("REF_IS_CREDENTIAL_PATH", "the repo URL holds a password or token; give it without one");
  }
  return /^[./]/.test(typed) || (typed !== "" && existsSync(resolve(policy.cwd, typed))) ? policy.ref(typed) : typed;
}
