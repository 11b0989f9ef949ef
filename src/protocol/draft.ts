import * as z from "zod/mini";
import { optionalText, text } from "../support/fields";
import { describeIssue } from "../support/schema";
import { refuseOutcomeValue } from "./boundary";
import { ARTIFACT_TYPES, isOneOf, PROTOCOL_VERSION } from "./enums";
import { type Artifact, artifactSchema, MAX_PAYLOAD_BYTES } from "./envelope";
import { Q2cError } from "./errors";
import { validateId } from "./ids";

const MAX_ARTIFACTS = 1000;
const MAX_METADATA_BYTES = 64 * 1024;
const MAX_METADATA_DEPTH = 32;
const MAX_FIELD_CHARS = 4096;
const ID_FIELDS = ["request_id", "message_id", "correlation_id", "idempotency_key", "session_id"] as const;

const draftSchema = z.looseObject({
  protocol_version: optionalText,
  message_type: z.optional(z.literal("HANDOFF_REQUEST")),
  receiver: text,
  payload: text,
  sender: optionalText,
  request_id: optionalText,
  message_id: optionalText,
  correlation_id: optionalText,
  idempotency_key: optionalText,
  session_id: optionalText,
  handoff_type: optionalText,
  created_at: optionalText,
  expires_at: optionalText,
  workspace_ref: optionalText,
  repo_ref: optionalText,
  commit_ref: optionalText,
  artifact_refs: z.optional(z.array(z.looseObject({ ...artifactSchema.shape, type: text }))),
  metadata: z.optional(z.record(text, z.unknown())),
});

/** An envelope as its sender wrote it, with flags or as a line of a batch. */
export type Draft = z.infer<typeof draftSchema> & { artifact_refs: Artifact[] };

/** Checks all that can be checked without a home. */
export function validateDraft(value: unknown): Draft {
  const parsed = draftSchema.safeParse(value);
  if (!parsed.success) throw new Q2cError("BAD_ENVELOPE", describeIssue(parsed.error));
  const draft = parsed.data;
  if ((draft.protocol_version ?? PROTOCOL_VERSION) !== PROTOCOL_VERSION) {
    const detail = `protocol version "${draft.protocol_version}" is unknown; this q2c speaks ${PROTOCOL_VERSION}`;
    throw new Q2cError("UNSUPPORTED_PROTOCOL_VERSION", detail);
  }
  validatePayload(draft.payload);
  for (const field of ID_FIELDS) {
    const id = draft[field];
    if (id !== undefined) draft[field] = validateId(field, id);
  }
  for (const field of ["handoff_type", "repo_ref", "workspace_ref"] as const) validateLine(field, draft[field] ?? "");
  refuseOutcomeValue(draft.handoff_type ?? "");
  if (draft.commit_ref) draft.commit_ref = validateRevision(draft.commit_ref);
  const unknown = Object.fromEntries(Object.entries(draft).filter(([key]) => !isDraftField(key)));
  validateMetadata("metadata", draft.metadata ?? {});
  validateMetadata("the unknown fields", unknown);
  const artifacts = draft.artifact_refs ?? [];
  if (artifacts.length > MAX_ARTIFACTS) {
    throw new Q2cError(
      "LIMIT_EXCEEDED",
      `${artifacts.length} artifacts given; a handoff takes at most ${MAX_ARTIFACTS}`,
    );
  }
  return { ...draft, artifact_refs: artifacts.map(validateArtifact) };
}

export const DRAFT_FIELDS: readonly string[] = Object.keys(draftSchema.shape);

export function isCommitId(text: string): boolean {
  return /^(?:[0-9a-f]{7,40}|[0-9a-f]{64})$/.test(text);
}

/** Anything that git might resolve, and would not take for a flag. */
export function validateRevision(typed: string): string {
  const revision = typed.trim();
  if (!/^[^-\p{Cc}][^\p{Cc}]{0,255}$/u.test(revision))
    throw new Q2cError("BAD_COMMIT_REF", `"${typed}" is not a git revision`);
  return isCommitId(revision.toLowerCase()) ? revision.toLowerCase() : revision;
}

export function isDraftField(key: string): boolean {
  return Object.hasOwn(draftSchema.shape, key);
}

/** `type=ref[@sha256]`. A ref may hold `@` itself, so only one before a whole digest splits. */
export function parseArtifactSpec(spec: string): { type: string; ref: string; digest?: string } {
  const [, type, ref, digest] = /^([^=]+)=(.+?)(?:@\s*([0-9a-f]{64})\s*)?$/is.exec(spec) ?? [];
  if (!type || !ref) throw new Q2cError("BAD_ARTIFACT_SPEC", `artifact "${spec}" is not of the form type=ref[@sha256]`);
  return { type: type.trim(), ref, ...(digest && { digest }) };
}

function validatePayload(payload: string): void {
  if (payload === "") throw new Q2cError("EMPTY_PAYLOAD", "the payload is empty");
  if (Buffer.byteLength(payload) > MAX_PAYLOAD_BYTES) {
    throw new Q2cError("PAYLOAD_TOO_LARGE", "the payload is over 16 MiB; pass it as an artifact");
  }
  if (!payload.isWellFormed()) throw new Q2cError("NOT_UTF8", "the payload holds half of a surrogate pair");
}

/** These fields become single lines of the dispatched text. */
function validateLine(field: string, value: string): void {
  if (value.length > MAX_FIELD_CHARS)
    throw new Q2cError("LIMIT_EXCEEDED", `${field} is over ${MAX_FIELD_CHARS} characters`);
  if (/\p{Cc}/u.test(value)) throw new Q2cError("BAD_ENVELOPE", `${field} holds a line break or control character`);
}

function validateCommit(typed: string): string {
  const commit = typed.trim().toLowerCase();
  if (isCommitId(commit)) return commit;
  throw new Q2cError("BAD_COMMIT_REF", `commit "${typed}" is not 7 to 40 hex digits; "git rev-parse" gives them`);
}

function validateArtifact(artifact: NonNullable<z.infer<typeof draftSchema>["artifact_refs"]>[number]): Artifact {
  const { type, ref } = artifact;
  if (!isOneOf(ARTIFACT_TYPES, type)) {
    throw new Q2cError("UNKNOWN_ARTIFACT_TYPE", `no artifact type "${type}"; use one of ${ARTIFACT_TYPES.join(", ")}`);
  }
  validateLine("an artifact's ref", ref);
  validateMetadata("an artifact", artifact);
  const digest = artifact.digest?.trim().toLowerCase();
  if (ref === "" || (digest && !/^[0-9a-f]{64}$/.test(digest))) {
    throw new Q2cError("BAD_ARTIFACT_SPEC", `a ${type} artifact needs a ref, and a digest of 64 hex digits if any`);
  }
  return { ...artifact, type, ref: type === "git_commit" ? validateCommit(ref) : ref, ...(digest && { digest }) };
}

function validateMetadata(name: string, value: object): void {
  if (isDeeperThan(value, MAX_METADATA_DEPTH)) {
    throw new Q2cError("LIMIT_EXCEEDED", `${name}: nested more than ${MAX_METADATA_DEPTH} levels deep`);
  }
  if (Buffer.byteLength(JSON.stringify(value)) > MAX_METADATA_BYTES) {
    throw new Q2cError("LIMIT_EXCEEDED", `${name}: over 64 KiB`);
  }
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(inner, levels - 1));
}
