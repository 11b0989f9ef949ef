import type { Liveness } from "../handoff/turn";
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
  return scope.split(".")[0] === currentScope().split(".")[0] ? "foreign" : "rebooted";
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
  return row && !row.zombie && row.start === start ? "alive" : "gone";
}
