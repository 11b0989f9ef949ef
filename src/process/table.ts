import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { unless } from "../support/errno";

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  zombie: boolean;
  /** Stopped by Ctrl-Z or a debugger. */
  suspended: boolean;
  /** Tells this process from a later one with the same pid. */
  start: string;
}

/** What the operating system says about its processes. It may refuse to say anything. */
export interface ProcessTable {
  /** "" when it cannot be learnt. */
  bootId(): string;
  /** Pids mean something only to processes that share this. */
  namespace(): string;
  /** `undefined` for a process that is gone or cannot be seen. */
  row(pid: number): ProcessRow | undefined;
  /** Empty when nothing can be seen, since a table that works lists this process. */
  rows(): ProcessRow[];
  /** "" for a process that is gone, going or cannot be seen. */
  commandLine(pid: number): string;
  /** The variables that it started with, as far as they can be seen. */
  environment(pid: number): string;
  /** The command lines of this process's parent, its parent's parent and so on. */
  ancestors(): string[];
}

let procIsOwn: boolean | undefined;

function readProc(path: string): string {
  return unless(["ENOENT", "ESRCH", "EACCES", "EPERM"], () => readFileSync(`/proc/${path}`, "utf8")) ?? "";
}

function readLink(path: string): string {
  return unless(["ENOENT", "EACCES", "EPERM"], () => readlinkSync(`/proc/${path}`)) ?? "";
}

/** A pid namespace that kept its parent's `/proc` would find strangers there under its own pids. */
function readProcess(pid: number, file: string): string {
  procIsOwn ??= readLink("self") === String(process.pid);
  return procIsOwn ? readProc(`${pid}/${file}`) : "";
}

const procTable: ProcessTable = {
  bootId: () => readProc("sys/kernel/random/boot_id"),
  namespace: () => readLink("self/ns/pid"),
  row(pid: number): ProcessRow | undefined {
    const stat = readProcess(pid, "stat");
    // The command name comes first, in brackets, and may hold anything.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return stat ? toRow([pid, fields[1], fields[2]], fields[0], fields[19]) : undefined;
  },
  rows: () =>
    (unless(["ENOENT", "EACCES"], () => readdirSync("/proc")) ?? []).flatMap(
      (name) => (/^\d+$/.test(name) && procTable.row(Number(name))) || [],
    ),
  commandLine: (pid) => readProcess(pid, "cmdline").replaceAll("\0", " "),
  environment: (pid) => readProcess(pid, "environ"),
  ancestors: () => walkUp((pid) => ({ parent: procTable.row(pid)?.parent, line: procTable.commandLine(pid) })),
};

function ask(program: string, ...args: string[]): string {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const options = { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" }, maxBuffer: Number.POSITIVE_INFINITY } as const;
  // There is no output at all when a sandbox refuses the program.
  return spawnSync(program, args, options).stdout?.trim() ?? "";
}

function psRows(...selection: string[]): ProcessRow[] {
  const columns = ["pid", "ppid", "pgid", "stat", "lstart"].flatMap((name) => ["-o", `${name}=`]);
  const lines = ask("/bin/ps", ...columns, ...selection).split("\n");
  return lines.filter(Boolean).map((line) => {
    const [pid, parent, group, state, ...start] = line.trim().split(/\s+/);
    return toRow([pid, parent, group], state, start.join("").replace(/\W/g, ""));
  });
}

export const psTable: ProcessTable = {
  bootId: () => ask("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"),
  namespace: () => "",
  row: (pid) => psRows("-p", String(pid))[0],
  rows: () => psRows("-A"),
  commandLine: (pid) => (psTable.row(pid)?.zombie ? "" : ask("/bin/ps", "-ww", "-o", "command=", "-p", String(pid))),
  environment: () => "",
  ancestors(): string[] {
    const all = ask("/bin/ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "command=");
    return walkUp((pid) => {
      const [, parent, line = ""] = new RegExp(`^ *${pid} +(\\d+) (.*)`, "m").exec(all) ?? [];
      return { parent: Number(parent), line };
    });
  },
};

function walkUp(describe: (pid: number) => { parent?: number; line: string }, pid = process.ppid): string[] {
  if (!(pid > 1)) return [];
  const { parent = 0, line } = describe(pid);
  return [line, ...walkUp(describe, parent)];
}

function toRow([pid, parent, group]: readonly unknown[], state = "", start = ""): ProcessRow {
  const [zombie, suspended] = [/^[ZX]/.test(state), /^[Tt]/.test(state)];
  return { pid: Number(pid), parent: Number(parent), group: Number(group), zombie, suspended, start };
}

export const processTable: ProcessTable = process.platform === "linux" ? procTable : psTable;
