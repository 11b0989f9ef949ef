import * as z from "zod/mini";

const LOOPBACK_MODES = [
  "ack",
  "result",
  "protocol-lines-only",
  "no-ack",
  "wrong-session",
  "self-error",
  "fail-exit",
  "sleep",
  "no-json",
  "tail-bind",
] as const;
export type LoopbackMode = (typeof LOOPBACK_MODES)[number];

// Timers overflow after 24 days.
const MAX_SECONDS = 2_000_000;

const word = z.string().check(z.minLength(1));
const seconds = z.number().check(z.positive(), z.maximum(MAX_SECONDS));
const count = z.int().check(z.minimum(1));
const mode = z.enum(LOOPBACK_MODES);
const command = z.pipe(
  z.union([word, z.tuple([word], z.string())], "must be a program, or an array of a program and its arguments"),
  z.transform((value): [string, ...string[]] => (typeof value === "string" ? [value] : value)),
);

export const adapterSettingsSchema = z.object({
  type: z.optional(z.literal("acp")),
  cmd: z.optional(command),
  model: z.optional(z.string()),
  cred_probe: z.optional(z.string()),
  cwd: z.optional(word),
  sandbox_mode: z.optional(word),
  permission_mode: z.optional(word),
  mode: z.optional(mode),
  modes_by_role: z.optional(z.object({ sender: z.optional(mode), receiver: z.optional(mode) })),
  sleep_s: z.optional(z.number().check(z.minimum(0), z.maximum(MAX_SECONDS))),
});
export type AdapterSettings = z.infer<typeof adapterSettingsSchema>;

export const configSchema = z.object({
  delivery_attempts_max: z._default(count, 2),
  receive_timeout_s: z._default(seconds, 600),
  turn_timeout_s: z._default(seconds, 14_400),
  exit_grace_s: z._default(seconds, 10),
  max_depth: z._default(count, 3),
  live: z._default(z.boolean(), false),
  allowed_workspaces: z._default(z.array(word), []),
  allow_refs_outside_home: z._default(z.boolean(), false),
  notification_cmd: z.optional(command),
  notify_timeout_s: z._default(seconds, 30),
  adapters: z._default(z.record(z.string(), adapterSettingsSchema), {}),
});
export type Config = z.infer<typeof configSchema>;
