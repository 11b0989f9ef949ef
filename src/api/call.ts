import { configPath } from "../config/path";
import { Home } from "../ledger/home";
import { exists } from "../support/durable";
import type { Call } from "../transport/context";
import type { Location } from "./location";

export type { Call };

export function startCall({ root, cwd, env }: Location): Call {
  return { home: new Home(root), cwd, env, measures: new Map() };
}

/** For verbs that only read. They use no setting, but a file that is wrong is reported by every verb alike. */
export async function checkHome(call: Call): Promise<Home> {
  const { home } = call;
  home.check();
  if (exists(configPath(home.root))) await (await import("../transport/context")).loadContext(call);
  return home;
}
