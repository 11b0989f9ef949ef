import { Adapters } from "../adapters/registry";
import { type LoadedConfig, loadConfig } from "../config/load";
import type { Home } from "../ledger/home";

export interface Context extends LoadedConfig {
  home: Home;
  adapters: Adapters;
}

export async function loadContext(home: Home): Promise<Context> {
  const loaded = await loadConfig(home.root);
  return { home, ...loaded, adapters: new Adapters(loaded.config) };
}
