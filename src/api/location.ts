import { isAbsolute, resolve } from "node:path";
import { unless } from "../support/errno";
import type { Env, Surroundings } from "../support/surroundings";
import { resolveWithTilde } from "../support/surroundings";

export interface OpenOptions {
  /** Where q2c keeps its records; else `Q2C_HOME` in `env`, else `~/.q2c`. */
  home?: string;
  /** The directory that stands for "here"; else the process's. */
  cwd?: string;
  /** The variables that q2c reads and its agents inherit; else the process's. */
  env?: Env;
}

export interface Location extends Surroundings {
  readonly root: string;
}

/** Fills in what a caller left out. Nothing else below the command line looks at the process's directory or variables. */
export function locateCaller(given: OpenOptions): Location {
  const env = { ...(given.env ?? process.env) };
  // The directory may have been deleted, which matters only to the verbs that use it.
  const here = (): string => unless(["ENOENT"], () => process.cwd()) ?? (process.env.PWD || "/(deleted)");
  const cwd = given.cwd && isAbsolute(given.cwd) ? resolve(given.cwd) : resolve(here(), given.cwd ?? "");
  return { cwd, env, root: resolveWithTilde(cwd, given.home || env.Q2C_HOME || "~/.q2c", env) };
}
