import * as z from "zod/mini";
import { optionalNumber, optionalText, text } from "../support/fields";
import { ARTIFACT_TYPES, MESSAGE_TYPES, PROTOCOL_VERSION } from "./enums";

export const MAX_PAYLOAD_BYTES = 16 * 1024 * 1024;

export const MAX_MATERIAL_BYTES = 128 * 1024 * 1024;

export const artifactSchema = z.looseObject({
  type: z.enum(ARTIFACT_TYPES),
  ref: text,
  digest: optionalText,
  media_type: optionalText,
  size_bytes: optionalNumber,
});
export type Artifact = z.infer<typeof artifactSchema>;

/** Unknown fields are kept as they are. */
export const envelopeSchema = z.looseObject({
  protocol_version: z.literal(PROTOCOL_VERSION),
  message_id: text,
  request_id: text,
  correlation_id: text,
  sender: text,
  receiver: text,
  handoff_type: text,
  session_id: text,
  payload: text,
  idempotency_key: text,
  created_at: text,
  workspace_ref: text,
  repo_ref: text,
  commit_ref: text,
  artifact_refs: z.array(artifactSchema),
  expires_at: text,
  metadata: z.record(text, z.unknown()),
  message_type: z.enum(MESSAGE_TYPES),
});
export type Envelope = z.infer<typeof envelopeSchema>;
