import * as z from "zod/mini";
import { commandFrom, commandSchema } from "../config/schema";
import { readVariable } from "../config/variables";
import type { Argv } from "../process/launch";
import { optionalText } from "../support/fields";
import { tryJson } from "../support/schema";
import type { Env, Surroundings } from "../support/surroundings";
import type { Adapter } from "./contract";

/** What every adapter's section of the settings may hold. */
export interface CommonSettings {
  type?: "acp";
  cmd?: Argv;
  model?: string;
  cred_probe?: string;
}

export type ShapeOf<Settings> = { [Key in keyof Settings]-?: z.ZodMiniType<Settings[Key] | undefined> };

/** One kind of agent: the settings that it adds, and how to make its adapter. */
export interface AdapterKind<Own extends object = object> {
  /** A function, because most commands build no schema for it. Every setting is optional. */
  ownSettings?(): ShapeOf<Own>;
  create(name: string, settings: CommonSettings & Own, caller: Surroundings): Adapter;
}

export function settingsSchema(kind: AdapterKind | undefined): z.ZodMiniType<CommonSettings> & { shape: object } {
  return z.object({
    type: z.optional(z.literal("acp")),
    cmd: z.optional(commandSchema),
    model: optionalText,
    cred_probe: optionalText,
    ...kind?.ownSettings?.(),
  });
}

/** The environment wins over the file. */
export function withVariables(name: string, saved: CommonSettings, env: Env): CommonSettings {
  const prefix = `Q2C_${name.toUpperCase().replace(/\W/g, "_")}`;
  const asCommand = (text: string): unknown => (text.startsWith("[") ? (tryJson(text) ?? null) : text);
  return {
    ...saved,
    cmd: readVariable(env, `${prefix}_CMD`, commandSchema, asCommand) ?? saved.cmd,
    model: env[`${prefix}_MODEL`] || saved.model,
    cred_probe: env.Q2C_CRED_PROBE || saved.cred_probe,
  };
}

/** A relative path in the file starts at the home, so that no checkout can supply the program. */
export function fromHome(home: string, saved: CommonSettings): CommonSettings {
  return { ...saved, cmd: saved.cmd && commandFrom(home, saved.cmd) };
}
