import { setTimeout as sleep } from "node:timers/promises";
import { unless } from "../support/errno";
import { processTable } from "./table";

const TERM_GRACE_MS = 2000;
const POLL_MS = 15;

/** Whether the group that `leader` started still runs. `mark` is a word of the leader's command line. */
export function isGroupAlive(leader: number, mark: string): boolean {
  const commandLine = processTable.commandLine(leader);
  // A pid is not reused while its group has a member, so a stranger with that pid proves the group empty.
  return commandLine === "" ? hasMembers(leader) : commandLine.includes(mark);
}

/** TERM, two seconds, KILL. */
export async function stopGroup(group: number): Promise<void> {
  for (const name of ["SIGTERM", "SIGKILL"] as const) {
    signalGroup(group, name);
    for (const until = Date.now() + TERM_GRACE_MS; Date.now() < until; await sleep(POLL_MS)) {
      if (!hasMembers(group)) return;
    }
  }
}

export function signalGroup(group: number, name: NodeJS.Signals | 0): boolean {
  return unless(["ESRCH", "EPERM"], () => process.kill(-group, name)) ?? false;
}

/** Zombies take signals too, and containers often reap them late. */
function hasMembers(group: number): boolean {
  return signalGroup(group, 0) && processTable.rows().some((row) => row.group === group && !row.zombie);
}
