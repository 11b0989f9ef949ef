import { join } from "node:path";
import { shellWord } from "../support/shell";
import type { Env } from "../support/surroundings";
import { userHome } from "../support/surroundings";

/** Where several agents look for skills. */
export function sharedSkillsDir(env: Env): string {
  return join(userHome(env), ".agents", "skills");
}

export function commandLine(...argv: readonly string[]): string {
  return argv.map(shellWord).join(" ");
}
