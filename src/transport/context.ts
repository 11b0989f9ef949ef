import type { Adapters } from "../adapters/registry";
import { loadAdapters } from "../adapters/registry";
import type { Measures } from "../artifacts/digest";
import type { LoadedConfig } from "../config/load";
import { loadConfig } from "../config/load";
import type { Config } from "../config/schema";
import type { Home } from "../ledger/home";
import { Q2cError } from "../protocol/errors";
import { Caller } from "../sessions/caller";
import type { Surroundings } from "../support/surroundings";
import type { ParentTurn } from "./parent";
import { findParentTurn } from "./parent";

/** One call of one verb: its home, its caller's directory and variables, and what it has learnt so far. */
export interface Call extends Surroundings {
  readonly home: Home;
  readonly measures: Measures;
  /** The caller's host may kill all its descendants when it exits, so turns must not be among them. */
  readonly orphanTurns?: boolean;
}

/** A call that deals with agents. */
export interface Context extends Call {
  readonly config: Config;
  readonly adapters: Adapters;
  /** The agent session that the call comes from, if any. */
  caller(): Caller;
  parent(): ParentTurn | undefined;
}

/** Reads the settings, or with `defaults` passes them over. It creates nothing. */
export async function loadContext(call: Call, defaults = false): Promise<Context & Omit<LoadedConfig, "home">> {
  const { home, env } = call;
  home.check();
  const loaded = await loadConfig(home.root, defaults ? {} : env, defaults);
  const adapters = await loadAdapters(loaded, defaults ? { ...call, env: {} } : call);
  const parent = once(() => findParentTurn(call));
  const caller = once(() => new Caller(home, adapters.all, env, env.Q2C_SESSION ?? parent()?.launch.session));
  return { ...loaded, ...call, adapters, caller, parent };
}

/** For a verb that changes anything. A `read` turn could otherwise have another agent write for it. */
export async function loadContextToAct(call: Call, defaults = false): Promise<Context> {
  const context = await loadContext(call, defaults);
  const parent = context.parent();
  if (parent?.launch.access !== "read") return context;
  const detail = `this call comes from a turn of ${parent.handoff.id} with read access, which may only look at q2c's records; answer on your own`;
  throw new Q2cError("READ_ONLY_CALLER", detail, "q2c list");
}

function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}
