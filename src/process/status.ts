import { appendFileSync, readFileSync, statSync } from "node:fs";
import type { AttemptFiles } from "../handoff/attempt-files";
import type { TurnStatus } from "../handoff/turn";
import { FILE_MODE } from "../support/durable";
import { unless } from "../support/errno";
import { isGroupAlive } from "./group";
import { compareScope } from "./identity";

export interface TurnRef {
  files: AttemptFiles;
  turnId: string;
  /** The boot and pid namespace in which it was launched. */
  scope: string;
}

/**
 * Runs the agent so that the turn outlives q2c. `$0` is the turn id and `$1` the status file.
 * The first line appended to that file owns the attempt, so the wrapper goes on only if that line is its own.
 */
export const WRAPPER = `f=$1; shift
echo "claimed $$" >>"$f" && read -r first <"$f" && [ "$first" = "claimed $$" ] || exit
"$@"
echo "exit $?" >>"$f"`;

export function turnStatus(turn: TurnRef): TurnStatus {
  const seen = readStatus(turn);
  const relation = compareScope(turn.scope);
  // The status file is not synced, so after a reboot a missing claim proves nothing.
  if (seen.kind === "unclaimed") return relation === "rebooted" ? { kind: "vanished" } : seen;
  if (seen.kind !== "running") return seen;
  if (relation === "foreign") return { kind: "unknown" };
  if (relation === "same" && isGroupAlive(seen.pid, turn.turnId)) return seen;
  // It may have exited between the two looks.
  const last = readStatus(turn);
  return last.kind === "exited" ? last : { kind: "vanished" };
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
