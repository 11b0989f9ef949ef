import { configPath } from "../config/path";
import { exists } from "../ledger/durable";
import { Home } from "../ledger/home";
import type { Context } from "../transport/context";
import type { Invocation } from "./invocation";

/** For verbs that only read. It creates nothing. */
export async function openHome(invocation: Invocation): Promise<Home> {
  const home = new Home(invocation.root);
  home.check();
  // They use no setting, but a file that is wrong is reported by every verb alike.
  if (exists(configPath(home.root))) await (await import("../config/load")).loadConfig(home.root);
  return home;
}

/** For verbs that deal with agents. It creates nothing either. */
export async function openContext(invocation: Invocation): Promise<Context> {
  const home = new Home(invocation.root);
  home.check();
  return (await import("../transport/context")).loadContext(home);
}
