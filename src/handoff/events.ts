import * as z from "zod/mini";
import { refuseOutcomeKeys } from "../protocol/boundary";
import type { FailureClass } from "../protocol/enums";
import { ACCESS_LEVELS, FAILURE_CLASSES, LEGS, MESSAGE_TYPES, STATES } from "../protocol/enums";
import { redact } from "../security/redact";
import { flag, number, optionalFlag, optionalNumber, optionalText, text, words } from "../support/fields";

const optionalState = z.optional(z.enum(STATES));
const access = z.enum(ACCESS_LEVELS);

/** How a send asked its receiver to work. A repeat must ask the same. */
export const termsSchema = z.object({
  access: z.optional(access),
  model: optionalText,
  effort: optionalText,
  allow: z.optional(words),
  /** The digest of `schema.json`. */
  schema_sha256: optionalText,
  /** A digest of which material was asked for. */
  material_sha256: optionalText,
});
export type Terms = z.infer<typeof termsSchema>;

/** A file that is kept with the handoff. The last of the envelope's artifacts describe these, in the same order. */
const materialSchema = z.object({ file: text, title: text, form: z.enum(["text", "image", "path"]) });
export type StoredMaterial = z.infer<typeof materialSchema>;

export const spendingSchema = z.object({
  usage: z.optional(z.object({ input_tokens: number, cached_input_tokens: optionalNumber, output_tokens: number })),
  cost_usd: optionalNumber,
});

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
  ...termsSchema.shape,
  material: z.optional(z.array(materialSchema)),
  /** The git work tree that it was sent from, else the directory. */
  project: optionalText,
  /** The handoff before it in a batch, which must have its turn first. */
  after: optionalText,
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
  effort: optionalText,
  allow: z.optional(words),
  /** A person named the workspace. */
  pinned: optionalFlag,
  route: text,
  sent_sha256: text,
  /** The clock that stops while the machine sleeps. */
  awake_ms: optionalNumber,
  /** What the provider session had spent before this turn. */
  totals: z.optional(spendingSchema),
});
export type Launch = z.infer<typeof launchSchema>;

/** What a turn did, by the vendor's own events. */
const workSchema = z.object({
  commands: z.array(z.object({ command: text, exit_code: z.nullable(number) })),
  files: words,
  denied: z.array(z.object({ tool: text, detail: optionalText })),
  omitted: optionalNumber,
  ...spendingSchema.shape,
  /** The command that opens the session in the vendor's own interface. */
  resume: optionalText,
});
export type Work = z.infer<typeof workSchema>;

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
  usage: spendingSchema.shape.usage,
  work: z.optional(workSchema),
  /** The attempt's `.reply` file, where it holds text that failed the gates. */
  unverified_sha256: optionalText,
  busy: z.optional(z.object({ route: text, not_before: text })),
});
export type Outcome = z.infer<typeof outcomeSchema>;

const replySchema = z.object({ file: text, sha256: text, bytes: number, only_protocol: flag });
export type ReplyRef = z.infer<typeof replySchema>;

export interface Failure {
  failure_class: FailureClass;
  reason_code: string;
  why: string;
}

/** The fields of an event that ends an attempt. */
export interface Ending {
  attempt: number;
  outcome: Outcome;
}

type InEitherLeg<Name extends string> = Name | `result_${Name}`;

/** Every event that q2c writes. The log adds the time, the leg and the state that it left. */
export type NewEvent =
  | { ev: "created"; to_state: "CREATED"; message_type: "HANDOFF_REQUEST"; origin: Origin }
  | { ev: "queued"; to_state: "QUEUED" }
  | { ev: InEitherLeg<"delivering">; to_state?: "DELIVERING"; attempt: number; launch: Launch }
  | { ev: InEitherLeg<"delivered">; to_state?: "DELIVERED"; attempt: number }
  | {
      ev: InEitherLeg<"started" | "started_by_reply">;
      to_state?: "STARTED";
      message_type: "HANDOFF_STARTED";
      attempt: number;
      collapsed_delivery_start?: true;
      inferred?: true;
      note?: string;
    }
  | { ev: "progress"; message_type: "HANDOFF_PROGRESS"; attempt: number; note: string }
  | ({ ev: "turn_stopped" } & Ending)
  | { ev: "stopping"; attempt: number; note: string }
  | ({ ev: "responded"; to_state: "RESPONDED"; message_type: "HANDOFF_RESULT"; reply: ReplyRef } & Ending)
  | ({ ev: "acked"; to_state: "ACKED"; message_type: "HANDOFF_ACK"; ack_by: Origin["ack_by"] } & Partial<Ending>)
  | ({ ev: "delivery_retry"; to_state: "DELIVERY_RETRY"; manual?: true; note?: string } & Partial<Failure & Ending>)
  | ({ ev: "delivery_failed"; to_state: "DELIVERY_FAILED"; message_type: "HANDOFF_FAILED" } & Failure & Partial<Ending>)
  | ({ ev: "late_answer_failed" } & Failure & Ending)
  | ({ ev: "expired"; to_state: "EXPIRED"; message_type: "HANDOFF_FAILED" } & Failure)
  | { ev: "cancelled"; to_state: "CANCELLED"; reason_code: "CANCELLED"; why: string; inflight_cancelled: boolean }
  | { ev: "failure_notified"; failure_class: FailureClass; delivered: boolean; note?: string }
  | { ev: "artifact_drift" | "driver_failed"; note: string }
  | { ev: "child_created"; child_request_id: string }
  | { ev: "duplicate_suppressed" };

/** An imported log keeps the Python q2c's own names. This is the only one of those that q2c looks for. */
type ImportedName = "result_retry_of_delivery";

/** An event as it is read. An imported one may lack any field, so none is tied to the name here. */
export const eventSchema = z.looseObject({
  seq: number,
  at: text,
  request_id: text,
  leg: z.enum(LEGS),
  from_state: optionalState,
  ev: text as z.ZodMiniType<NewEvent["ev"] | ImportedName>,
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
export type TraceEvent = z.infer<typeof eventSchema>;

// Everything else is a name, a digest or a path that q2c must be able to use again.
const FREE_TEXT = new Set(["note", "why", "detail", "stderr_tail", "handoff_type", "ref"]);

/** An event as it may be stored. */
export function cleanEvent<T extends object>(event: T): T {
  refuseOutcomeKeys(event);
  // Advice names the handoff, and must stay a command that works.
  const names = "request_id" in event ? [String(event.request_id)] : [];
  const clean = (value: unknown, key = ""): unknown => {
    if (typeof value === "string") return FREE_TEXT.has(key) ? redact(value, names) : value;
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => clean(item));
    const copy: Record<string, unknown> = { ...value };
    for (const name in copy) copy[name] = clean(copy[name], name);
    return copy;
  };
  return clean(event) as T;
}
