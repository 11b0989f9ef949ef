import { readFileSync } from "node:fs";
import type * as z from "zod/mini";
import { Q2cError } from "../protocol/errors";
import { suspectsSecret } from "../security/redact";
import { errnoOf, messageOf } from "../support/errno";
import { describeIssue, isObject, lineOfValue, locateJsonError, parseLoosely } from "../support/schema";
import type { Env } from "../support/surroundings";
import { decodeText } from "../support/text";
import { configPath } from "./path";
import { type Config, configSchema } from "./schema";
import { applyVariables } from "./variables";

const SECRET_KEY =
  /(?:^|_)(?:token|secrets?|passw(?:or)?d|passphrase|credentials?|authorization|bearer|cookie|(?:api|access|private)_?keys?)(?:_|$)/;

export interface LoadedConfig {
  home: string;
  config: Config;
  /** The file's path, or "defaults". */
  source: string;
  unknownKeys: string[];
  /** The settings whose values look like credentials. */
  secretKeys(): string[];
  /** Checks one adapter's section. A wrong value is refused with its line in the file. */
  readSection<T>(adapter: string, schema: z.ZodMiniType<T>): Promise<T>;
}

/** `ignoreFile` gives the defaults, for what must work whatever the file holds. */
export async function loadConfig(home: string, env: Env, ignoreFile = false): Promise<LoadedConfig> {
  const path = configPath(home);
  const text = ignoreFile ? undefined : readConfigText(path);
  const json = await parseLoosely(text?.trim() ? text : "{}");
  if (json === undefined) {
    const { line, column, cause } = await locateJsonError(text ?? "", true);
    throw new Q2cError(
      "CONFIG_UNREADABLE",
      `${path} is not valid JSON at line ${line}, column ${column}: ${cause}`,
      "q2c doctor",
    );
  }
  refuseSecrets(path, json);
  // null and "" are how people blank a setting.
  const blanked = isObject(json)
    ? Object.fromEntries(Object.entries(json).filter(([, value]) => value !== null && value !== ""))
    : json;
  const read = async <T>(schema: z.ZodMiniType<T>, value: unknown, within: string[]): Promise<T> => {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    const line = await lineOfValue(text ?? "", [...within, ...(parsed.error.issues[0]?.path ?? [])]);
    throw new Q2cError("CONFIG_INVALID", `${path}, line ${line}: ${describeIssue(parsed.error, within)}`, "q2c doctor");
  };
  const config = applyVariables(await read(configSchema, blanked, []), env);
  return {
    home,
    config,
    secretKeys: () => keysWithSecrets(json, []),
    source: text === undefined ? "defaults" : path,
    unknownKeys: keysBeyond(configSchema.shape, json),
    readSection: (adapter, schema) => read(schema, config.adapters[adapter], ["adapters", adapter]),
  };
}

function readConfigText(path: string): string | undefined {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    const cause = messageOf(error);
    throw new Q2cError("CONFIG_UNREADABLE", `cannot read ${path}: ${cause}`, "q2c doctor");
  }
}

function refuseSecrets(path: string, json: unknown): void {
  for (const pending = [json]; pending.length > 0; ) {
    const value = pending.pop();
    if (typeof value !== "object" || value === null) continue;
    for (const [key, inner] of Object.entries(value)) {
      if (
        SECRET_KEY.test(
          key
            .replace(/([a-z])([A-Z])/g, "$1_$2")
            .replace(/\W/g, "_")
            .toLowerCase(),
        )
      ) {
        const detail = `${path} has the key "${key}"; q2c holds no credentials, so remove it and log in with the agent's own CLI`;
        throw new Q2cError("CONFIG_WOULD_HOLD_SECRETS", detail, "q2c doctor");
      }
      pending.push(inner);
    }
  }
}

function keysWithSecrets(value: unknown, path: readonly string[]): string[] {
  if (isObject(value)) return Object.entries(value).flatMap(([key, inner]) => keysWithSecrets(inner, [...path, key]));
  return suspectsSecret([value].flat().join(" ")) ? [path.join(".")] : [];
}

export function keysBeyond(shape: object, value: unknown): string[] {
  return isObject(value) ? Object.keys(value).filter((key) => !Object.hasOwn(shape, key)) : [];
}
