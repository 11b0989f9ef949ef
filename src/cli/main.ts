import { isDebugging } from "./invocation";
import { runProgram } from "./program";

/** Runs one command line and returns its exit code. */
export function main(args: string[]): Promise<number> {
  // Collecting a stack is most of the cost of a file that is not there.
  if (!isDebugging()) Error.stackTraceLimit = 0;
  return runProgram(args);
}
