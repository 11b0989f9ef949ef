import { join } from "node:path";
import { expect } from "vitest";
import { BIN, FIXTURES, type Sandbox } from "./sandbox";

/** Runs q2c under fixtures/faults.cjs. With no `point` nothing is broken, and the run's points are listed. */
export function runWithFault(box: Sandbox, args: string[], fault: string, point: string) {
  // With no code cache to write, every point belongs to the command.
  const env = { FAULT: fault, FAULT_AT: point, XDG_CACHE_HOME: "none" };
  return box.spawn(process.execPath, ["-r", join(FIXTURES, "faults.cjs"), BIN, ...args], { env }).done;
}

export async function expectCleanFailure(box: Sandbox, fault: string, result) {
  if (fault.startsWith("kill")) return expect(result.signal).toBe("SIGKILL");
  expect(result).toMatchObject({ code: 1, error: { code: "DISK_FULL" } });
  expect((await box.q2c("doctor")).json.problems).toEqual([]);
}
