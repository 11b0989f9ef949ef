import { resolve } from "node:path";
import * as z from "zod/mini";

// Timers overflow after 24 days.
export const MAX_SECONDS = 2_000_000;

export const word = z.string().check(z.minLength(1));
const seconds = z.number().check(z.positive(), z.maximum(MAX_SECONDS));
const count = z.int().check(z.minimum(1));
export const commandSchema = z.pipe(
  z.union([word, z.tuple([word], z.string())], "must be a program, or an array of a program and its arguments"),
  z.transform((value): [string, ...string[]] => (typeof value === "string" ? [value] : value)),
);

export const configSchema = z.object({
  delivery_attempts_max: z._default(count, 2),
  receive_timeout_s: z._default(seconds, 600),
  turn_timeout_s: z._default(seconds, 14_400),
  exit_grace_s: z._default(seconds, 120),
  max_output_mb: z._default(count, 1024),
  max_depth: z._default(count, 3),
  live: z._default(z.boolean(), false),
  allowed_workspaces: z._default(z.array(word), []),
  allow_refs_outside_home: z._default(z.boolean(), false),
  notification_cmd: z.optional(commandSchema),
  notify_timeout_s: z._default(seconds, 30),
  /** Each adapter checks its own section. */
  adapters: z._default(z.record(z.string(), z.record(z.string(), z.unknown())), {}),
});
export type Config = z.infer<typeof configSchema>;

export function commandFrom(home: string, [program, ...args]: readonly [string, ...string[]]): [string, ...string[]] {
  return [program.includes("/") ? resolve(home, program) : program, ...args];
}
