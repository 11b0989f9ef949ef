import { join } from "node:path";

/** The jobs for which q2c starts another q2c. They are not commands, and scripts must not rely on them. */
export type ChildJob = "driver" | "loopback" | "acp-client";

export const CHILD_FLAG = "--internal-child";

/** A file of the installed package; the bundle lives in its `dist`. */
export function packageFile(...path: string[]): string {
  return join(__dirname, "..", ...path);
}

export function selfCommand(job: ChildJob, args: readonly string[]): [string, ...string[]] {
  return [process.execPath, packageFile("bin", "q2c"), CHILD_FLAG, job, ...args];
}
