import type { Adapters } from "../adapters/registry";
import { loadAdapters } from "../adapters/registry";
import type { Measures } from "../artifacts/digest";
import type { LoadedConfig } from "../config/load";
import { loadConfig } from "../config/load";
import type { Config } from "../config/schema";
import type { Home } from "../ledger/home";
import { Caller } from "../sessions/caller";
import type { Surroundings } from "../support/surroundings";

/** One call of one verb: its home, its caller's directory and variables, and what it has learnt so far. */
export interface Call extends Surroundings {
  readonly home: Home;
  readonly measures: Measures;
}

/** A call that deals with agents. */
export interface Context extends Call {
  readonly config: Config;
  readonly adapters: Adapters;
  /** The agent session that the call comes from, if any. */
  caller(): Caller;
}

/** Reads the settings. It creates nothing. */
export async function loadContext(call: Call): Promise<Context & Pick<LoadedConfig, "source" | "unknownKeys">> {
  const { home, env } = call;
  home.check();
  const loaded = await loadConfig(home.root, env);
  const adapters = await loadAdapters(loaded, call);
  let caller: Caller | undefined;
  return { ...call, ...loaded, adapters, caller: () => (caller ??= new Caller(home, adapters.all, env)) };
}
