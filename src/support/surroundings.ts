import { join, resolve } from "node:path";

export type Env = Readonly<Record<string, string | undefined>>;

/** The directory and the variables of whoever called q2c. A library's caller may give other ones than its process has. */
export interface Surroundings {
  readonly cwd: string;
  readonly env: Env;
}

export function userHome(env: Env): string {
  return env.HOME || process.getBuiltinModule("node:os").userInfo().homedir;
}

/** An absolute path, with a leading `~` taken as the user's home. */
export function resolveWithTilde(base: string, typed: string, env: Env): string {
  return /^~(?:\/|$)/.test(typed) ? join(userHome(env), typed.slice(1)) : resolve(base, typed);
}
