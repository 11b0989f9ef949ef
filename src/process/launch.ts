import { closeSync, openSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Options } from "execa";
import type { Command } from "../adapters/contract";
import { findProgram } from "./find";
import { appendStatus, revoke, type TurnRef, turnStatus, WRAPPER } from "./status";

export interface Launch {
  turn: TurnRef;
  command: Command;
  text: string;
  cwd: string;
  env(): NodeJS.ProcessEnv;
}

/** Starts a turn. `onExit` is called once the wrapper has ended, if this process is still there to see it. */
export async function launchTurn({ turn, command, text, cwd, env }: Launch, onExit: () => void): Promise<void> {
  const stdin = "encode" in command && command.encode ? command.encode(text) : text;
  writeFileSync(`${turn.base}.stdin`, stdin, { mode: 0o600 });
  if ("answer" in command) {
    const { stdout, exitCode } = command.answer(text);
    writeFileSync(`${turn.base}.stdout`, stdout, { mode: 0o600 });
    appendStatus(turn, `claimed ${process.pid}\nexit ${exitCode}\n`);
    return onExit();
  }
  const [program, ...args] = command.argv;
  const missing = [program, ...(command.needs ?? [])].find((name) => !findProgram(name));
  if (missing !== undefined) {
    revoke(turn, `the program "${missing}" was not found, or is not executable`);
    return onExit();
  }
  // Created here because the wrapper must keep the user's umask for the agent.
  closeSync(openSync(`${turn.base}.status`, "a", 0o600));
  const files = [
    openSync(`${turn.base}.stdin`, "r"),
    openSync(`${turn.base}.stdout`, "a", 0o600),
    openSync(`${turn.base}.stderr`, "a", 0o600),
  ];
  try {
    const argv = ["-c", WRAPPER, turn.turnId, `${turn.base}.status`, resolve(findProgram(program) ?? program), ...args];
    const { ended } = await startDetached(["/bin/sh", ...argv], files, { cwd, env: { ...env(), ...command.env } });
    void ended.then((cause) => blameWrapper(turn, cause)).then(onExit, onExit);
  } finally {
    for (const file of files) closeSync(file);
  }
}

/** Starts a process in a group of its own that neither dies with this one nor keeps it alive. */
export async function startDetached(
  [program, ...args]: readonly [string, ...string[]],
  stdio: readonly (number | "ignore")[],
  options: Pick<Options, "cwd" | "env">,
): Promise<{ pid: number | undefined; ended: Promise<string> }> {
  const { execa } = await import("execa");
  // execa hands any descriptor straight to the child, though its types list only the lowest ones.
  const child = execa(program, args, {
    ...options,
    stdio: stdio as Options["stdio"],
    detached: true,
    cleanup: false,
    extendEnv: false,
    reject: false,
    buffer: false,
  });
  if (child.pid !== undefined) child.unref();
  return { pid: child.pid, ended: child.then((result) => result.code ?? result.signal ?? `status ${result.exitCode}`) };
}

/** A wrapper that ended without claiming would do so again, so the attempt is charged to the budget. */
function blameWrapper(turn: TurnRef, cause: string): void {
  if (turnStatus(turn).kind === "unclaimed") revoke(turn, `the shell that runs the agent could not start (${cause})`);
}
