import { loadConfig } from "../config/load";
import { Home } from "../ledger/home";
import type { Context } from "../transport/context";
import type { Invocation } from "./invocation";

/** For verbs that only read. It creates nothing. */
export async function openHome(invocation: Invocation): Promise<Home> {
  const home = new Home(invocation.root);
  home.check();
  await loadConfig(home.root);
  return home;
}

/** For verbs that deal with agents. It creates nothing either. */
export async function openContext(invocation: Invocation): Promise<Context> {
  const home = new Home(invocation.root);
  home.check();
  return (await import("../transport/context")).createContext(home, (await loadConfig(home.root)).config);
}
