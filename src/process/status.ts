import { appendFileSync, readFileSync, statSync } from "node:fs";
import type { AttemptFiles } from "../handoff/attempt-files";
import type { TurnStatus } from "../handoff/turn";
import { FILE_MODE } from "../support/durable";
import { unless } from "../support/errno";
import { livenessOfGroup } from "./group";
import { compareScope, currentScope } from "./identity";
import { processTable } from "./table";

export interface TurnRef {
  files: AttemptFiles;
  turnId: string;
  /** The boot and pid namespace in which it was launched. */
  scope: string;
  launchedAt: string;
}

/**
 * Runs the agent so that the turn outlives q2c. `$0` is the turn id and `$1` the status file.
 * The first line appended to that file owns the attempt, so the wrapper goes on only if that line is its own.
 */
export function wrapper(orphan: boolean): string {
  const run = `"$@"; echo "exit $?" >>"$f"`;
  // An orphan stays in the group, and no longer descends from whoever started it.
  return `f=$1; shift
echo "claimed $$" >>"$f" && read -r first <"$f" && [ "$first" = "claimed $$" ] || exit
${orphan ? `exec 3<&0; { ${run}; } <&3 3<&- &` : run}`;
}

/** The status file of the nearest turn that this process descends from. Its variables may have been cleared on the way. */
export function enclosingStatusFile(): string | undefined {
  const line = processTable.ancestors().find((command) => command.trimStart().startsWith("/bin/sh -c f=$1; shift"));
  return line && / [0-9a-f-]{36} (\/.+?\/(?:request|result)-\d+\.status) /s.exec(line)?.[1];
}

/** The turns whose wrappers are this process's own living children. It knows of those without looking. */
export const ownTurns = new Set<string>();

export function turnStatus(turn: TurnRef): TurnStatus {
  const seen = readStatus(turn);
  const relation = compareScope(turn.scope);
  // The status file is not synced, so after a reboot a missing claim proves nothing.
  if (seen.kind === "unclaimed") return relation === "rebooted" || predatesBoot(turn) ? { kind: "vanished" } : seen;
  if (seen.kind !== "running" || ownTurns.has(turn.turnId)) return seen;
  const group =
    { same: undefined, foreign: "unknown", rebooted: "gone" }[relation] ?? livenessOfGroup(seen.pid, turn.turnId);
  if (group !== "gone") return group === "alive" ? seen : { ...seen, kind: "unknown" };
  // It may have exited between the two looks.
  const last = readStatus(turn);
  return last.kind === "exited" ? last : { kind: "vanished" };
}

/** For a boot that could not be named. */
function predatesBoot({ scope, launchedAt }: TurnRef): boolean {
  if (!scope.startsWith(".") && !currentScope().startsWith(".")) return false;
  return Date.parse(launchedAt) < Date.now() - 1000 * process.getBuiltinModule("node:os").uptime();
}

/** The variable that marks every process of a turn. */
export function turnVariable({ turnId }: TurnRef): [name: string, value: string] {
  return ["Q2C_TURN", turnId];
}

/** Races the wrapper for the claim. If this wins, the agent never runs. */
export function revoke(turn: TurnRef, cause = ""): void {
  appendStatus(turn, `revoked ${cause.replaceAll("\n", " ")}\n`);
}

export function appendStatus(turn: TurnRef, lines: string): void {
  appendFileSync(turn.files.status, lines, { mode: FILE_MODE });
}

function readStatus(turn: TurnRef): TurnStatus {
  const path = turn.files.status;
  const text = unless(["ENOENT"], () => readFileSync(path, "utf8")) ?? "";
  if (text === "") return { kind: "unclaimed" };
  // A full disk may cut the word short; any start of it has still shut the wrapper out.
  if (text.startsWith("r")) return { kind: "never-started", cause: /^revoked (.*)/.exec(text)?.[1] ?? "" };
  const pid = Number(/^claimed (\d+)\n/.exec(text)?.[1]);
  const exit = /exit (\d+)\n/.exec(text);
  if (exit && pid) return { kind: "exited", exitCode: Number(exit[1]), at: statSync(path).mtimeMs, pid };
  return pid > 1 ? { kind: "running", pid } : { kind: "vanished" };
}
