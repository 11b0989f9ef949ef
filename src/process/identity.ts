import type { Liveness } from "../handoff/turn";
import { errnoOf } from "../support/errno";
import { processTable } from "./table";

let here: string | undefined;
let self: string | undefined;

/** This boot and this pid namespace, as `boot.namespace`. */
export function currentScope(): string {
  here ??= `${processTable.bootId().replace(/\W/g, "").slice(0, 16)}.${processTable.namespace().replace(/\D/g, "")}`;
  return here;
}

/** How much a pid recorded in `scope` means now. */
export function compareScope(scope: string): "same" | "rebooted" | "foreign" {
  if (scope === currentScope()) return "same";
  const [then, now] = [scope, currentScope()].map((text) => text.split(".")[0]);
  // A boot that could not be named may well be this one.
  return then && now && then !== now ? "rebooted" : "foreign";
}

/** This process, in a form fit for a file name: `boot.namespace-pid-start`. */
export function ownIdentity(): string {
  self ??= identityOf(process.pid);
  return self;
}

export function identityOf(pid: number): string {
  return `${currentScope()}-${pid}-${processTable.row(pid)?.start ?? ""}`;
}

export function livenessOf(identity: string): Liveness {
  if (identity === ownIdentity()) return "alive";
  const [scope = "", pid, start] = identity.split("-");
  const relation = compareScope(scope);
  if (relation !== "same") return relation === "rebooted" ? "gone" : "unknown";
  const row = processTable.row(Number(pid));
  if (!row) return signalExists(Number(pid)) ? "unknown" : "gone";
  if (row.zombie) return "gone";
  return row.start === start ? "alive" : start ? "gone" : "unknown";
}

/** For a process that is alive: whether it has been stopped, as by Ctrl-Z. */
export function isSuspended(identity: string): boolean {
  return identity !== ownIdentity() && processTable.row(Number(identity.split("-")[1]))?.suspended === true;
}

/** Whether the system knows that pid, or with a minus sign that group. It answers even where no table can be read. */
export function signalExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) !== "ESRCH";
  }
}

/** Milliseconds on a clock that all processes share, and that does not count the machine's sleep. */
export function awakeMs(): number {
  return Number(process.hrtime.bigint() / 1_000_000n);
}
