import { readFileSync } from "node:fs";
import { errnoOf, messageOf, Q2cError } from "../protocol/errors";
import { describeIssue, lineOfValue, locateJsonError, tryJson } from "../protocol/schema";
import { applyEnvironment } from "./environment";
import { configPath } from "./path";
import { adapterSettingsSchema, type Config, configSchema } from "./schema";

const SECRET_KEY =
  /(?:^|_)(?:token|secrets?|passw(?:or)?d|passphrase|credentials?|authorization|bearer|cookie|(?:api|access|private)_?keys?)(?:_|$)/;

export interface LoadedConfig {
  config: Config;
  /** The file's path, or "defaults". */
  source: string;
  unknownKeys: string[];
}

export async function loadConfig(home: string): Promise<LoadedConfig> {
  const path = configPath(home);
  const text = readConfigText(path);
  const json = tryJson(text ?? "{}");
  if (json === undefined) {
    const { line, column, cause } = await locateJsonError(text ?? "");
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
  const parsed = configSchema.safeParse(blanked);
  if (!parsed.success) {
    const line = await lineOfValue(text ?? "", parsed.error.issues[0]?.path ?? []);
    throw new Q2cError("CONFIG_INVALID", `${path}, line ${line}: ${describeIssue(parsed.error)}`, "q2c doctor");
  }
  return {
    config: applyEnvironment(parsed.data),
    source: text === undefined ? "defaults" : path,
    unknownKeys: unknownKeys(json),
  };
}

function readConfigText(path: string): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    const cause = error instanceof TypeError ? "it is not UTF-8; save it as UTF-8" : messageOf(error);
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

function unknownKeys(json: unknown): string[] {
  const beyond = (value: unknown, shape: object): string[] =>
    isObject(value) ? Object.keys(value).filter((key) => !Object.hasOwn(shape, key)) : [];
  const adapters = isObject(json) && isObject(json.adapters) ? Object.entries(json.adapters) : [];
  return [
    ...beyond(json, configSchema.shape),
    ...adapters.flatMap(([name, settings]) =>
      beyond(settings, adapterSettingsSchema.shape).map((key) => `adapters.${name}.${key}`),
    ),
  ];
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
