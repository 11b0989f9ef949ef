import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { builtInAdapters } from "../../adapters/registry";
import { loadConfig } from "../../config/load";
import { configPath } from "../../config/path";
import { configSchema } from "../../config/schema";
import type { Imported } from "../../import/python-home";
import { createExclusively, exists, makeDirectory } from "../../ledger/durable";
import { Home } from "../../ledger/home";
import { packageFile } from "../../process/self";
import { type Invocation, usage } from "../invocation";

export interface InitResult {
  status: "ok";
  config: string;
  home: string;
  existing: boolean;
  imported?: Imported;
  skill?: { path: string; installed: boolean };
}

export async function run(invocation: Invocation, flags: { skill?: string }): Promise<number> {
  const home = new Home(invocation.root);
  const skillPath = flags.skill === undefined ? undefined : skillPathOf(flags.skill);
  await loadConfig(home.root);
  const imported = home.needsImport()
    ? await (await import("../../import/python-home")).importPythonHome(home)
    : undefined;
  await home.ensure();
  const config = configPath(home.root);
  const existing =
    exists(config) || !(await createExclusively(config, `${JSON.stringify(configSchema.parse({}), null, 2)}\n`));
  const skill = skillPath === undefined ? undefined : { path: skillPath, installed: await installSkill(skillPath) };
  const result: InitResult = { status: "ok", config, home: home.root, existing, imported, skill };
  await invocation.print(result, async () => (await import("../text/brief")).initText(invocation, result));
  return 0;
}

function skillPathOf(agent: string): string {
  const hosts = builtInAdapters().filter(({ host }) => host);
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
