import { isDirectory } from "../support/durable";
import type { Surroundings } from "../support/surroundings";
import { signal } from "./group";

import type { Argv } from "./launch";

export interface RunResult {
  /** null when it timed out or was killed. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

const KEPT_CHARS = 1024 * 1024;
const DRAIN_MS = 200;

interface HelperOptions {
  timeoutMs: number;
  /** Kills it early. */
  signal?: AbortSignal;
}

/** Runs a short helper and keeps the end of its output. `undefined`: it could not be started. */
export async function runHelper(
  [program, ...args]: Argv,
  { cwd, env }: Surroundings,
  options: HelperOptions,
): Promise<RunResult | undefined> {
  const { execa } = await import("execa");
  const child = execa(program, args, {
    cwd: usableDirectory(cwd),
    env,
    extendEnv: false,
    stdin: "ignore",
    detached: true,
    reject: false,
    buffer: false,
  });
  const { pid } = child;
  if (pid === undefined) return undefined;
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk: string) => {
      output[name] = (output[name] + chunk).slice(-KEPT_CHARS);
    });
  }
  // execa's own timeout stops only the child, and its promise waits for pipes that a grandchild holds.
  const kill = (): void => signal(-pid, "SIGKILL");
  const timer = setTimeout(kill, options.signal?.aborted ? 0 : options.timeoutMs);
  options.signal?.addEventListener("abort", kill);
  const exitCode = await new Promise<number | null>((resolve) => child.once("exit", resolve));
  clearTimeout(timer);
  options.signal?.removeEventListener("abort", kill);
  await Promise.race([child, new Promise((resolve) => setTimeout(resolve, DRAIN_MS).unref())]);
  child.stdout.destroy();
  child.stderr.destroy();
  return { exitCode, ...output };
}

/** Nothing can be started in a directory that has been deleted, as a caller's may have been. */
export function usableDirectory(path: string): string {
  return isDirectory(path) ? path : "/";
}
