import * as z from "zod/mini";
import { refuseOutcomeKeys } from "../protocol/boundary";
import { ACCESS_LEVELS, FAILURE_CLASSES, LEGS, MESSAGE_TYPES, STATES } from "../protocol/enums";
import { flag, number, optionalFlag, optionalNumber, optionalText, text } from "../protocol/fields";
import { redact } from "../security/redact";

const optionalState = z.optional(z.enum(STATES));
const access = z.enum(ACCESS_LEVELS);

/** What is fixed when a handoff is created. */
const originSchema = z.object({
  request_id: text,
  correlation_id: text,
  idempotency_key: text,
  sender: text,
  receiver: text,
  session_id: text,
  handoff_type: text,
  nonce: text,
  /** Digests of the content that a duplicate must match, of `payload.txt` and of `envelope.json`. */
  fingerprint: text,
  payload_sha256: text,
  envelope_sha256: text,
  payload_secret_suspected: flag,
  expires_at: text,
  workspace: text,
  ack_by: z.enum(["agent", "caller"]),
  attempts_max: number,
  depth: number,
  parent_request_id: optionalText,
  access: z.optional(access),
  model: optionalText,
  /** Attempts made before an import, which left no turn behind. */
  imported_attempts: z.optional(z.object({ request: number, result: number })),
});
export type Origin = z.infer<typeof originSchema>;

/** The intent to start a turn, durable before anything is launched. */
const launchSchema = z.object({
  turn_id: text,
  scope: text,
  session: text,
  adapter: text,
  provider_session_id: text,
  fresh: flag,
  /** The provider session has never completed a turn, so the vendor may not have kept it. */
  unproven: flag,
  /** How many bindings the session had, so that a late collector does not undo a later `sessions bind`. */
  bindings: number,
  workspace: text,
  access,
  model: text,
  route: text,
  sent_sha256: text,
});
export type Launch = z.infer<typeof launchSchema>;

/** How an attempt ended. */
const outcomeSchema = z.object({
  ran: z.enum(["no", "yes", "maybe"]),
  /** Counts against `delivery_attempts_max`. */
  charged: flag,
  exit_code: z.nullable(number),
  ended_at: text,
  gates: z.record(text, z.enum(["passed", "failed", "not_reached"])),
  provider_session_id: optionalText,
  pid: optionalNumber,
  stderr_tail: optionalText,
  usage: z.optional(z.object({ input_tokens: number, output_tokens: number })),
  /** The attempt's `.reply` file, where it holds text that failed the gates. */
  unverified_sha256: optionalText,
  busy: z.optional(z.object({ route: text, not_before: text })),
});
export type Outcome = z.infer<typeof outcomeSchema>;

const replySchema = z.object({ file: text, sha256: text, bytes: number, only_protocol: flag });
export type ReplyRef = z.infer<typeof replySchema>;

const bodySchema = z.object({
  ev: text,
  to_state: optionalState,
  message_type: z.optional(z.enum(MESSAGE_TYPES)),
  attempt: optionalNumber,
  note: optionalText,
  origin: z.optional(originSchema),
  launch: z.optional(launchSchema),
  outcome: z.optional(outcomeSchema),
  reply: z.optional(replySchema),
  failure_class: z.optional(z.enum(FAILURE_CLASSES)),
  reason_code: optionalText,
  why: optionalText,
  /** A person asked for this retry. */
  manual: optionalFlag,
  inferred: optionalFlag,
  collapsed_delivery_start: optionalFlag,
  ack_by: optionalText,
  delivered: optionalFlag,
  inflight_cancelled: optionalFlag,
  child_request_id: optionalText,
});
export type EventBody = z.infer<typeof bodySchema>;

export const eventSchema = z.looseObject({
  seq: number,
  at: text,
  request_id: text,
  leg: z.enum(LEGS),
  from_state: optionalState,
  ...bodySchema.shape,
});
export type TraceEvent = z.infer<typeof eventSchema>;

// Everything else is a name, a digest or a path that q2c must be able to use again.
const FREE_TEXT = new Set(["note", "why", "detail", "stderr_tail", "handoff_type", "ref"]);

/** An event as it may be stored. */
export function cleanEvent<T extends object>(event: T): T {
  refuseOutcomeKeys(event);
  return redactFreeText(event) as T;
}

function redactFreeText(value: unknown, key = ""): unknown {
  if (typeof value === "string") return FREE_TEXT.has(key) ? redact(value) : value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => redactFreeText(item));
  const clean: Record<string, unknown> = { ...value };
  for (const name in clean) clean[name] = redactFreeText(clean[name], name);
  return clean;
}
