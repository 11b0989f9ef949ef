import { closeSync, openSync, writeFileSync } from "node:fs";
import type { Options } from "execa";
import { FILE_MODE, touchFile } from "../support/durable";
import type { Env, Surroundings } from "../support/surroundings";
import { findProgram } from "./find";
import { appendStatus, ownTurns, revoke, type TurnRef, turnStatus, turnVariable, wrapper } from "./status";

export type Argv = readonly [string, ...string[]];

/** How an adapter wants a turn run. */
export type Command =
  | {
      readonly argv: Argv;
      readonly env?: Readonly<Record<string, string>>;
      /** Programs that must exist beside `argv[0]`; a missing one proves that the turn never started. */
      readonly needs?: readonly string[];
      /** Files to write first, by path. */
      readonly files?: Readonly<Record<string, string>>;
      /** Turns the dispatched text into the bytes on stdin; the default is the text itself. */
      readonly encode?: (text: string) => string;
    }
  /** Answers in this process with what a child would have printed. */
  | { readonly answer: (text: string) => { stdout: string; exitCode: number } }
  /** The turn must not start, for this reason. */
  | { readonly refuse: string };

interface TurnLaunch {
  turn: TurnRef;
  command: Command;
  text: string;
  workspace: string;
  /** Where the program is looked for. */
  caller: Surroundings;
  env(): Env;
  /** Leave the turn without a parent, so that it survives a host that kills all its descendants. */
  orphan: boolean;
  /** Asked at the last moment. */
  isCalledOff(): boolean;
}

/** Starts a turn. `onExit` is called once the wrapper has ended, if this process is still there to see it. */
export async function launchTurn(launch: TurnLaunch, onExit: () => void): Promise<void> {
  const { turn, command, text, caller } = launch;
  const write = (path: string, content: string): void => writeFileSync(path, content, { mode: FILE_MODE });
  if ("refuse" in command || launch.isCalledOff()) {
    revoke(turn, "refuse" in command ? command.refuse : "");
    return onExit();
  }
  // Loaded before any file is opened, as a batch would otherwise hold three for each of its jobs meanwhile.
  if ("argv" in command) await import("execa");
  write(turn.files.stdin, "encode" in command && command.encode ? command.encode(text) : text);
  if ("answer" in command) {
    const { stdout, exitCode } = command.answer(text);
    write(turn.files.stdout, stdout);
    appendStatus(turn, `claimed ${process.pid}\nexit ${exitCode}\n`);
    return onExit();
  }
  const [name, ...args] = command.argv;
  const program = findProgram(name, caller);
  const missing = program ? command.needs?.find((needed) => !findProgram(needed, caller)) : name;
  if (!program || missing !== undefined) {
    revoke(turn, `the program "${missing}" was not found, or is not executable`);
    return onExit();
  }
  for (const [path, content] of Object.entries(command.files ?? {})) write(path, content);
  // Created here because the wrapper must keep the user's umask for the agent.
  touchFile(turn.files.status);
  const files = [
    openSync(turn.files.stdin, "r"),
    openSync(turn.files.stdout, "a", FILE_MODE),
    openSync(turn.files.stderr, "a", FILE_MODE),
  ];
  try {
    const argv: Argv = ["/bin/sh", "-c", wrapper(launch.orphan), turn.turnId, turn.files.status, program, ...args];
    const { ended } = await startDetached(argv, files, {
      cwd: launch.workspace,
      env: { ...launch.env(), ...command.env, ...Object.fromEntries([turnVariable(turn)]) },
    });
    ownTurns.add(turn.turnId);
    void ended
      .finally(() => ownTurns.delete(turn.turnId))
      .then((cause) => blameWrapper(turn, cause))
      .then(onExit, onExit);
  } finally {
    for (const file of files) closeSync(file);
  }
}

/** Starts a process in a group of its own that neither dies with this one nor keeps it alive. */
export async function startDetached(
  [program, ...args]: Argv,
  stdio: readonly (number | "ignore")[],
  surroundings: Surroundings,
): Promise<{ pid: number | undefined; ended: Promise<string> }> {
  const { execa } = await import("execa");
  // execa hands any descriptor straight to the child, though its types list only the lowest ones.
  const child = execa(program, args, {
    ...surroundings,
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
