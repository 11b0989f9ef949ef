import type * as z from "zod/mini";
import { Q2cError } from "../protocol/errors";
import { describeIssue } from "../support/schema";
import type { Env } from "../support/surroundings";
import type { Config } from "./schema";
import { configSchema } from "./schema";

const DEFAULT_PROBE_TIMEOUT_S = 20;

/** The environment wins over the file. */
export function applyVariables(config: Config, env: Env): Config {
  const { delivery_attempts_max, receive_timeout_s } = configSchema.shape;
  // Read here too, so that a wrong value is refused before anything is stored.
  probeTimeoutMs(env);
  return {
    ...config,
    live: readFlag(env, "Q2C_LIVE") ?? config.live,
    allow_refs_outside_home: readFlag(env, "Q2C_ALLOW_OUTSIDE_REFS") ?? config.allow_refs_outside_home,
    delivery_attempts_max:
      readVariable(env, "Q2C_DELIVERY_ATTEMPTS_MAX", delivery_attempts_max, Number) ?? config.delivery_attempts_max,
    receive_timeout_s:
      readVariable(env, "Q2C_RECEIVE_TIMEOUT_S", receive_timeout_s, Number) ?? config.receive_timeout_s,
  };
}

export function probeTimeoutMs(env: Env): number {
  const seconds = readVariable(env, "Q2C_CRED_TIMEOUT", configSchema.shape.notify_timeout_s, Number);
  return 1000 * (seconds ?? DEFAULT_PROBE_TIMEOUT_S);
}

export function readVariable<T>(
  env: Env,
  name: string,
  schema: z.ZodMiniType<T>,
  convert: (text: string) => unknown,
): T | undefined {
  const text = env[name]?.trim();
  if (!text) return undefined;
  const parsed = schema.safeParse(convert(text));
  if (parsed.success) return parsed.data;
  throw new Q2cError("CONFIG_INVALID", `${name}=${text}: ${describeIssue(parsed.error)}`, `unset ${name}`);
}

function readFlag(env: Env, name: string): boolean | undefined {
  const text = env[name]?.trim();
  return text ? /^(?:1|true|yes)$/i.test(text) : undefined;
}
