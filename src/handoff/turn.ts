export type Liveness = "alive" | "gone" | "unknown";

export type TurnStatus =
  /** Nobody has claimed the attempt, so its wrapper may yet start the agent. */
  | { kind: "unclaimed" }
  /** Proof that the agent never ran and never will. `cause` is "" when q2c only died before the launch. */
  | { kind: "never-started"; cause: string }
  | { kind: "running"; pid: number }
  /** It started, and this process cannot see whether it still runs. */
  | { kind: "unknown"; pid: number }
  | { kind: "exited"; exitCode: number; at: number; pid: number }
  /** It may have run, and it left no exit status. */
  | { kind: "vanished" };

export function mayBeAlive(status: Pick<TurnStatus, "kind">): boolean {
  return status.kind === "unclaimed" || status.kind === "running" || status.kind === "unknown";
}
