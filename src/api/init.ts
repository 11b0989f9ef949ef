import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { builtInAdapters, loadAdapters } from "../adapters/registry";
import { loadConfig } from "../config/load";
import { configPath } from "../config/path";
import { configSchema } from "../config/schema";
import type { Imported } from "../import/python-home";
import { packageFile } from "../process/self";
import { usage } from "../protocol/errors";
import { createExclusively, exists, makeDirectory } from "../support/durable";
import { optionalText } from "../support/fields";
import type { Call } from "../transport/context";
import type { Abortable, OptionsOf } from "./options";
import { checkOptions } from "./options";

const INIT = { skill: optionalText };

export type InitOptions = OptionsOf<typeof INIT> & Abortable;

export interface InitResult {
  status: "ok";
  config: string;
  home: string;
  existing: boolean;
  imported?: Imported;
  skill?: { path: string; installed: boolean };
}

export async function init(call: Call, options: InitOptions = {}): Promise<InitResult> {
  checkOptions(INIT, options);
  const { home } = call;
  const skillPath = options.skill === undefined ? undefined : skillPathOf(call, options.skill);
  await loadAdapters(await loadConfig(home.root, call.env), call);
  const imported = home.needsImport()
    ? await (await import("../import/python-home")).importPythonHome(home)
    : undefined;
  await home.ensure();
  const config = configPath(home.root);
  const existing =
    exists(config) || !(await createExclusively(config, `${JSON.stringify(configSchema.parse({}), null, 2)}\n`));
  if (!existing) home.noteSideEffect();
  const skill = skillPath === undefined ? undefined : { path: skillPath, installed: await installSkill(skillPath) };
  return { status: "ok", config, home: home.root, existing, imported, skill };
}

function skillPathOf(call: Call, agent: string): string {
  const hosts = builtInAdapters(call).filter(({ host }) => host);
  const directory = hosts.find(({ name }) => name === agent)?.host?.skillsDir();
  if (directory === undefined)
    throw usage(`--skill takes ${hosts.map(({ name }) => name).join(" or ")}, not "${agent}"`);
  return join(directory, "q2c", "SKILL.md");
}

async function installSkill(path: string): Promise<boolean> {
  if (exists(path)) return false;
  makeDirectory(dirname(path));
  return createExclusively(path, readFileSync(packageFile("docs", "SKILL.md")));
}
