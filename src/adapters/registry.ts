import type { LoadedConfig } from "../config/load";
import { keysBeyond } from "../config/load";
import { Q2cError } from "../protocol/errors";
import type { Surroundings } from "../support/surroundings";
import { acpKind } from "./acp/adapter";
import { PRESETS } from "./acp/presets/index";
import { CLAUDE } from "./claude/adapter";
import { CODEX } from "./codex/adapter";
import type { Adapter } from "./contract";
import { INPROC, LOOPBACK } from "./loopback/adapter";
import { QODER } from "./qoder";
import type { AdapterKind, CommonSettings } from "./settings";
import { fromHome, settingsSchema, withVariables } from "./settings";

const BUILT_IN = new Map<string, AdapterKind>([
  ["codex", CODEX],
  ["claude", CLAUDE],
  ...[...PRESETS].map(([name, preset]) => [name, acpKind(preset)] as const),
  ["qoder", QODER],
  ["loopback", LOOPBACK],
  ["inproc", INPROC],
]);

export type ConfiguredAdapter = Adapter & { readonly settings: CommonSettings };

/** The built-in adapters and the configured ones, by name. */
export class Adapters {
  readonly all: readonly ConfiguredAdapter[];
  /** Settings that no adapter takes. */
  readonly unknownKeys: readonly string[];

  constructor(all: readonly ConfiguredAdapter[], unknownKeys: readonly string[]) {
    this.all = all;
    this.unknownKeys = unknownKeys;
  }

  get names(): string[] {
    return this.all.map((adapter) => adapter.name);
  }

  find(name: string): ConfiguredAdapter | undefined {
    return this.all.find((adapter) => adapter.name === name);
  }

  /** For reading a turn's output. An adapter that has left the settings can only have been an ACP agent. */
  forOutput(name: string): Adapter {
    return this.find(name) ?? acpKind().create(name, {}, { cwd: "/", env: {} });
  }

  get(name: string): ConfiguredAdapter {
    const adapter = this.find(name);
    if (adapter) return adapter;
    throw new Q2cError("UNKNOWN_ADAPTER", `no adapter "${name}"; there are ${this.names.join(", ")}`, "q2c adapters");
  }
}

export async function loadAdapters(
  { home, config, readSection }: LoadedConfig,
  caller: Surroundings,
): Promise<Adapters> {
  const kinds = new Map(BUILT_IN);
  const saved = new Map<string, CommonSettings>();
  const unknownKeys: string[] = [];
  for (const [name, section] of Object.entries(config.adapters)) {
    // With a type and a command of its own, even an agent named like a built-in one is run exactly as written.
    if (section.type === "acp" && (section.cmd || !kinds.has(name))) kinds.set(name, acpKind());
    const schema = settingsSchema(kinds.get(name));
    saved.set(name, await readSection(name, schema));
    unknownKeys.push(...keysBeyond(schema.shape, section).map((key) => `adapters.${name}.${key}`));
  }
  const all = [...kinds].map(([name, kind]) => {
    const settings = withVariables(name, fromHome(home, saved.get(name) ?? {}), caller.env);
    if (!BUILT_IN.has(name) && !settings.cmd) {
      throw new Q2cError("CONFIG_INVALID", `"adapters.${name}" needs a "cmd" that starts the agent`, "q2c doctor");
    }
    return { ...kind.create(name, settings, caller), settings };
  });
  return new Adapters(all, unknownKeys);
}

/** For what does not depend on the configuration. */
export function builtInAdapters(caller: Surroundings): Adapter[] {
  return [...BUILT_IN].map(([name, kind]) => kind.create(name, {}, caller));
}

export function builtInKinds(): AdapterKind[] {
  return [...BUILT_IN.values()];
}
