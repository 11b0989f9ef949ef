import type { Host, Registration } from "../adapters/contract";
import { builtInAdapters, loadAdapters } from "../adapters/registry";
import { loadConfig } from "../config/load";
import { configPath } from "../config/path";
import { configSchema } from "../config/schema";
import type { Imported } from "../import/python-home";
import { packageFile } from "../process/self";
import { usage } from "../protocol/errors";
import { createExclusively, exists } from "../support/durable";
import { optionalText } from "../support/fields";
import type { Call } from "../transport/context";
import type { Abortable, OptionsOf } from "./options";
import { checkOptions } from "./options";
import type { InstalledSkill } from "./skill";
import { installSkill } from "./skill";

const INIT = { skill: optionalText, mcp: optionalText };

export type InitOptions = OptionsOf<typeof INIT> & Abortable;

export interface InitResult {
  status: "ok";
  config: string;
  home: string;
  existing: boolean;
  imported?: Imported;
  skill?: InstalledSkill;
  /** For the user to apply, since q2c edits no other tool's settings. */
  mcp?: Registration;
}

export async function init(call: Call, options: InitOptions = {}): Promise<InitResult> {
  checkOptions(INIT, options);
  const { home } = call;
  const [skillHost, mcpHost] = (["skill", "mcp"] as const).map((flag) => hostOf(call, flag, options[flag]));
  await loadAdapters(await loadConfig(home.root, call.env), call);
  const imported = home.needsImport()
    ? await (await import("../import/python-home")).importPythonHome(home)
    : undefined;
  await home.ensure();
  const config = configPath(home.root);
  const existing =
    exists(config) || !(await createExclusively(config, `${JSON.stringify(configSchema.parse({}), null, 2)}\n`));
  if (!existing) home.noteSideEffect();
  const skill = skillHost && (await installSkill(skillHost));
  return {
    status: "ok",
    config,
    home: home.root,
    existing,
    imported,
    skill,
    mcp: mcpHost && registrationOf(call, mcpHost),
  };
}

function hostOf(call: Call, flag: string, agent: string | undefined): Host | undefined {
  const hosts = builtInAdapters(call).filter(({ host }) => host);
  const host = hosts.find(({ name }) => name === agent)?.host;
  if (agent !== undefined && !host)
    throw usage(`--${flag} takes ${hosts.map(({ name }) => name).join(", ")}; not "${agent}"`);
  return host;
}

function registrationOf(call: Call, host: Host): Registration {
  // Whole paths, because a desktop application has another PATH than a shell, and may be passed no Q2C_HOME.
  const argv = [process.execPath, packageFile("bin", "q2c"), "--home", call.home.root, "--mcp"];
  const logins = builtInAdapters(call).flatMap((adapter) => adapter.host?.loginVariables ?? []);
  return host.mcpRegistration(argv, ["Q2C_LIVE", ...logins]);
}
