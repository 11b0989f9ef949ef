import type { Env } from "../support/surroundings";
import type { Adapter } from "./contract";

/** The caller's environment without what would stop an agent or tell it that it is some other session. */
export function agentEnvironment(adapters: readonly Adapter[], env: Env): Env {
  return Object.fromEntries(
    Object.entries(env).filter(
      ([name]) => !adapters.some((adapter) => adapter.sessionVariable === name || adapter.strips?.test(name)),
    ),
  );
}
