import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { unless } from "../support/errno";

interface ProcessRow {
  group: number;
  zombie: boolean;
  /** Tells this process from a later one with the same pid. */
  start: string;
}

/** What the operating system says about its processes. */
export interface ProcessTable {
  bootId(): string;
  /** Pids mean something only to processes that share this. */
  namespace(): string;
  row(pid: number): ProcessRow | undefined;
  rows(): ProcessRow[];
  /** "" for a process that is gone or going. */
  commandLine(pid: number): string;
}

function readProc(path: string): string {
  return unless(["ENOENT", "ESRCH", "EACCES", "EPERM"], () => readFileSync(`/proc/${path}`, "utf8")) ?? "";
}

const procTable: ProcessTable = {
  bootId: () => readProc("sys/kernel/random/boot_id"),
  namespace: () => unless(["ENOENT", "EACCES"], () => readlinkSync("/proc/self/ns/pid")) ?? "",
  row(pid: number): ProcessRow | undefined {
    const stat = readProc(`${pid}/stat`);
    // The command name comes first, in brackets, and may hold anything.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return stat
      ? { zombie: /^[ZX]/.test(fields[0] ?? ""), group: Number(fields[2]), start: fields[19] ?? "" }
      : undefined;
  },
  rows: () => readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && procTable.row(Number(name))) || []),
  commandLine: (pid) => readProc(`${pid}/cmdline`),
};

function ask(program: string, ...args: string[]): string {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const answer = spawnSync(program, args, { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" } });
  if (answer.error) throw answer.error;
  return answer.stdout.trim();
}

function psRows(...selection: string[]): ProcessRow[] {
  const lines = ask("/bin/ps", "-o", "pgid=", "-o", "stat=", "-o", "lstart=", ...selection).split("\n");
  return lines.filter(Boolean).map((line) => {
    const [group, state = "", ...start] = line.trim().split(/\s+/);
    return { group: Number(group), zombie: state.startsWith("Z"), start: start.join("").replace(/\W/g, "") };
  });
}

export const psTable: ProcessTable = {
  bootId: () => ask("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"),
  namespace: () => "",
  row: (pid) => psRows("-p", String(pid))[0],
  rows: () => psRows("-A"),
  commandLine: (pid) => (psTable.row(pid)?.zombie ? "" : ask("/bin/ps", "-ww", "-o", "command=", "-p", String(pid))),
};

export const processTable: ProcessTable = process.platform === "linux" ? procTable : psTable;
