import { join } from "node:path";

/** The jobs for which q2c starts another q2c. They are not commands, and scripts must not rely on them. */
type ChildJob = "driver" | "loopback" | "acp-client";

/** A file of the installed package. Each bundle has a folder in its `dist`. */
export function packageFile(...path: string[]): string {
  return join(__dirname, "../..", ...path);
}

export function selfCommand(job: ChildJob, args: readonly string[]): [string, ...string[]] {
  return [process.execPath, packageFile("bin", "q2c"), "--internal-child", job, ...args];
}
