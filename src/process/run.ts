import { signalGroup } from "./group";

export interface RunResult {
  /** null when it timed out or was killed. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

const KEPT_CHARS = 64 * 1024;
const DRAIN_MS = 200;

/** Runs a short helper and keeps the end of its output. `undefined`: it could not be started. */
export async function runHelper(
  [program, ...args]: readonly [string, ...string[]],
  options: { timeoutMs: number; env?: NodeJS.ProcessEnv },
): Promise<RunResult | undefined> {
  const { execa } = await import("execa");
  const child = execa(program, args, {
    env: options.env ?? process.env,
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
  const timer = setTimeout(() => signalGroup(pid, "SIGKILL"), options.timeoutMs);
  const exitCode = await new Promise<number | null>((resolve) => child.once("exit", resolve));
  clearTimeout(timer);
  await Promise.race([child, new Promise((resolve) => setTimeout(resolve, DRAIN_MS).unref())]);
  child.stdout.destroy();
  child.stderr.destroy();
  return { exitCode, ...output };
}
