import { Adapters } from "../adapters/registry";
import type { Config } from "../config/schema";
import type { Home } from "../ledger/home";

export interface Context {
  home: Home;
  config: Config;
  adapters: Adapters;
}

export function createContext(home: Home, config: Config): Context {
  return { home, config, adapters: new Adapters(config) };
}
