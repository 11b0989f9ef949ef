import type { Call } from "../api/call";
import { startCall } from "../api/call";
import { explainError } from "../api/explain";
import { printable } from "../security/terminal";
import type { Invocation } from "./invocation";
import { isDebugging } from "./invocation";
import { STDERR, write } from "./stdio";

/** Prints any error as one line of JSON, or as text that ends with the next command, and returns the exit code. */
export async function reportFailure(
  error: unknown,
  invocation: Invocation,
  help: string,
  call?: Call,
): Promise<number> {
  const explained = await explainError(error, call ?? startCall(invocation.location));
  const { code, message: detail, sideEffects: side_effects } = explained;
  const next = explained.next ? invocation.command(explained.next) : help;
  if (isDebugging()) write(STDERR, `${printable(explained.stack ?? "")}\n`);
  const line =
    invocation.format === "text"
      ? (await import("./text/error")).errorText(code, detail, next)
      : JSON.stringify({ status: "rejected", code, detail, home: invocation.location.root, side_effects, next });
  write(STDERR, `${line}\n`);
  return explained.exitCode;
}
