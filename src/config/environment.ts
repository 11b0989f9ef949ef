import type * as z from "zod/mini";
import { Q2cError } from "../protocol/errors";
import { describeIssue, tryJson } from "../protocol/schema";
import { type AdapterSettings, adapterSettingsSchema, type Config, configSchema } from "./schema";

const DEFAULT_PROBE_TIMEOUT_S = 20;

/** The environment wins over the file. */
export function applyEnvironment(config: Config): Config {
  const { shape } = configSchema;
  return {
    ...config,
    live: flag("Q2C_LIVE") ?? config.live,
    allow_refs_outside_home: flag("Q2C_ALLOW_OUTSIDE_REFS") ?? config.allow_refs_outside_home,
    delivery_attempts_max:
      variable("Q2C_DELIVERY_ATTEMPTS_MAX", shape.delivery_attempts_max, Number) ?? config.delivery_attempts_max,
    receive_timeout_s: variable("Q2C_RECEIVE_TIMEOUT_S", shape.receive_timeout_s, Number) ?? config.receive_timeout_s,
  };
}

export function adapterSettings(config: Config, name: string): AdapterSettings {
  const { shape } = adapterSettingsSchema;
  const saved = config.adapters[name] ?? {};
  const prefix = `Q2C_${name.toUpperCase().replace(/\W/g, "_")}`;
  const mode = variable("Q2C_LB_MODE", shape.mode, String);
  probeTimeoutMs();
  return {
    ...saved,
    cmd:
      variable(`${prefix}_CMD`, shape.cmd, (text) => (text.startsWith("[") ? (tryJson(text) ?? null) : text)) ??
      saved.cmd,
    model: process.env[`${prefix}_MODEL`] || saved.model,
    cred_probe: process.env.Q2C_CRED_PROBE || saved.cred_probe,
    ...(mode && { mode, modes_by_role: {} }),
  };
}

export function probeTimeoutMs(): number {
  return 1000 * (variable("Q2C_CRED_TIMEOUT", configSchema.shape.notify_timeout_s, Number) ?? DEFAULT_PROBE_TIMEOUT_S);
}

function flag(name: string): boolean | undefined {
  const text = process.env[name]?.trim();
  return text ? /^(?:1|true|yes)$/i.test(text) : undefined;
}

function variable<T>(name: string, schema: z.ZodMiniType<T>, read: (text: string) => unknown): T | undefined {
  const text = process.env[name]?.trim();
  if (!text) return undefined;
  const parsed = schema.safeParse(read(text));
  if (parsed.success) return parsed.data;
  throw new Q2cError("CONFIG_INVALID", `${name}=${text}: ${describeIssue(parsed.error)}`, `unset ${name}`);
}
