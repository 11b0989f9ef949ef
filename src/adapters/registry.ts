import { adapterSettings } from "../config/environment";
import type { AdapterSettings, Config } from "../config/schema";
import { Q2cError } from "../protocol/errors";
import { createAcp } from "./acp/adapter";
import { createClaude } from "./claude";
import { createCodex } from "./codex";
import type { Adapter, AdapterFactory } from "./contract";
import { createInproc, createLoopback } from "./loopback/adapter";
import { createQoder } from "./qoder";

const BUILT_IN = new Map<string, AdapterFactory>([
  ["codex", createCodex],
  ["claude", createClaude],
  ["gemini", createAcp],
  ["opencode", createAcp],
  ["qoder", createQoder],
  ["loopback", createLoopback],
  ["inproc", createInproc],
]);

export type ConfiguredAdapter = Adapter & { readonly settings: AdapterSettings };

/** The built-in adapters and the configured ones, by name. */
export class Adapters {
  readonly all: readonly ConfiguredAdapter[];

  constructor(config: Config) {
    const factories = new Map(BUILT_IN);
    for (const [name, settings] of Object.entries(config.adapters))
      if (settings.type === "acp") factories.set(name, createAcp);
    this.all = [...factories].map(([name, create]) => {
      const settings = adapterSettings(config, name);
      if (!BUILT_IN.has(name) && !settings.cmd) {
        throw new Q2cError("CONFIG_INVALID", `"adapters.${name}" needs a "cmd" that starts the agent`, "q2c doctor");
      }
      return { ...create(name, settings), settings };
    });
  }

  get names(): string[] {
    return this.all.map((adapter) => adapter.name);
  }

  find(name: string): ConfiguredAdapter | undefined {
    return this.all.find((adapter) => adapter.name === name);
  }

  get(name: string): ConfiguredAdapter {
    const adapter = this.find(name);
    if (adapter) return adapter;
    throw new Q2cError("UNKNOWN_ADAPTER", `no adapter "${name}"; there are ${this.names.join(", ")}`, "q2c adapters");
  }
}

/** For what does not depend on the configuration. */
export function builtInAdapters(): Adapter[] {
  return [...BUILT_IN].map(([name, create]) => create(name, {}));
}
