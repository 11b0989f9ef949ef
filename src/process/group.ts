import { setTimeout as sleep } from "node:timers/promises";
import type { Liveness } from "../handoff/turn";
import { unless } from "../support/errno";
import { signalExists } from "./identity";
import type { ProcessRow } from "./table";
import { processTable } from "./table";

const TERM_GRACE_MS = 2000;
const POLL_MS = 15;

/** Whether the group that `leader` started still runs. `mark` is a word of the leader's command line. */
export function livenessOfGroup(leader: number, mark: string): Liveness {
  const commandLine = processTable.commandLine(leader);
  // A pid is not reused while its group has a member, so a stranger with that pid proves the group empty.
  if (commandLine !== "") return commandLine.includes(mark) ? "alive" : "gone";
  if (!signalExists(-leader)) return "gone";
  const rows = processTable.rows();
  if (rows.length === 0) return "unknown";
  // Zombies take signals too, and containers often reap them late.
  return rows.some((row) => row.group === leader && !row.zombie) ? "alive" : "gone";
}

/** Stops a turn's group, and all that it started in other groups. `variable` is in the environment of every one. */
export async function stopTurn(group: number, variable: string): Promise<void> {
  const isTurns = (row: ProcessRow): boolean =>
    row.group === group || processTable.environment(row.pid).includes(variable);
  await stopTree(isTurns, group);
}

/** Stops the processes that `isRoot` picks, with their descendants: TERM, two seconds, KILL. */
export async function stopTree(isRoot: (row: ProcessRow) => boolean, group?: number): Promise<void> {
  // Remembered, because a process whose parent has died is nobody's descendant.
  const seen = new Map<number, string>();
  for (const name of ["SIGTERM", "SIGKILL"] as const) {
    const signalled = new Set<number>();
    for (const until = Date.now() + TERM_GRACE_MS; Date.now() < until; await sleep(POLL_MS)) {
      const rows = processTable.rows();
      const members = withDescendants(rows, (row) => seen.get(row.pid) === row.start || isRoot(row));
      for (const { pid, start } of members) seen.set(pid, start);
      const isBlind = rows.length === 0 && group !== undefined && signalExists(-group);
      const targets = isBlind ? [-group] : members.map(({ pid }) => pid);
      if (targets.length === 0) return;
      for (const pid of targets.filter((target) => !signalled.has(target))) {
        signal(pid, name);
        signalled.add(pid);
      }
    }
  }
}

/** A negative pid names a group. */
export function signal(pid: number, name: NodeJS.Signals): void {
  unless(["ESRCH", "EPERM"], () => process.kill(pid, name));
}

function withDescendants(rows: readonly ProcessRow[], isRoot: (row: ProcessRow) => boolean): ProcessRow[] {
  const others = rows.filter(({ pid, zombie }) => !zombie && pid !== process.pid);
  const found = new Set(others.filter(isRoot));
  for (const { pid } of found) for (const row of others) if (row.parent === pid) found.add(row);
  // Parents first, so that a wrapper is dead before it can record the death of its agent as an exit.
  return [...found].sort((a, b) => Number(b.pid === b.group) - Number(a.pid === a.group));
}
