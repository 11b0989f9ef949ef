import { CHILD_FLAG, type ChildJob } from "./process/self";

const CHILD_JOBS: Record<ChildJob, (args: string[]) => Promise<void>> = {
  driver: async (args) => (await import("./transport/background")).runBackgroundDriver(args),
  loopback: async (args) => (await import("./adapters/loopback/child")).runLoopback(args),
  "acp-client": async (args) => (await import("./adapters/acp/client")).runAcpClient(args),
};

export async function main(args: string[]): Promise<void> {
  // q2c never shows a stack, and collecting one is most of the cost of a file that is not there.
  Error.stackTraceLimit = 0;
  const [first, job, ...rest] = args;
  if (first === CHILD_FLAG) await CHILD_JOBS[job as ChildJob](rest);
  else process.exitCode = await (await import("./cli/program")).runProgram(args);
  // All output has been written synchronously, and an orderly teardown takes Node 2 ms.
  process.exit();
}
