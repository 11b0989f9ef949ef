import { delimiter, resolve } from "node:path";
import which from "which";
import type { Surroundings } from "../support/surroundings";

/** A program's absolute path, as a shell in those surroundings would find it. */
export function findProgram(name: string, { cwd, env }: Surroundings): string | undefined {
  const path = (env.PATH ?? "").split(delimiter).map((directory) => resolve(cwd, directory));
  return (
    which.sync(name.includes("/") ? resolve(cwd, name) : name, { path: path.join(delimiter), nothrow: true }) ??
    undefined
  );
}
