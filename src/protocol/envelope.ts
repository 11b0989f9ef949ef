import * as z from "zod/mini";
import { ARTIFACT_TYPES, MESSAGE_TYPES, PROTOCOL_VERSION } from "./enums";

export const MAX_PAYLOAD_BYTES = 16 * 1024 * 1024;

export const artifactSchema = z.looseObject({
  type: z.enum(ARTIFACT_TYPES),
  ref: z.string(),
  digest: z.optional(z.string()),
  media_type: z.optional(z.string()),
  size_bytes: z.optional(z.number()),
});
export type Artifact = z.infer<typeof artifactSchema>;

/** Unknown fields are kept as they are. */
export const envelopeSchema = z.looseObject({
  protocol_version: z.literal(PROTOCOL_VERSION),
  message_id: z.string(),
  request_id: z.string(),
  correlation_id: z.string(),
  sender: z.string(),
  receiver: z.string(),
  handoff_type: z.string(),
  session_id: z.string(),
  payload: z.string(),
  idempotency_key: z.string(),
  created_at: z.string(),
  workspace_ref: z.string(),
  repo_ref: z.string(),
  commit_ref: z.string(),
  artifact_refs: z.array(artifactSchema),
  expires_at: z.string(),
  metadata: z.record(z.string(), z.unknown()),
  message_type: z.enum(MESSAGE_TYPES),
});
export type Envelope = z.infer<typeof envelopeSchema>;
