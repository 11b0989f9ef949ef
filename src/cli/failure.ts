import { sideEffectCount } from "../ledger/durable";
import { EXIT_CODES, errnoOf, messageOf, Q2cError } from "../protocol/errors";
import { excerpt } from "../security/redact";
import type { Invocation } from "./invocation";
import { STDERR, write } from "./stdio";

const MAX_DETAIL_CHARS = 2000;

/** Prints any error as one line of JSON, or as text that ends with the next command, and returns the exit code. */
export async function reportFailure(error: unknown, invocation: Invocation, help: string): Promise<number> {
  const { code, message, next } = await explain(error, invocation.root);
  const detail = excerpt(message, MAX_DETAIL_CHARS);
  const command = next ? invocation.command(next) : help;
  if (invocation.format === "text")
    write(STDERR, `${(await import("./text/error")).errorText(code, detail, command)}\n`);
  else
    write(
      STDERR,
      `${JSON.stringify({ status: "rejected", code, detail, home: invocation.root, side_effects: sideEffectCount(), next: command })}\n`,
    );
  return EXIT_CODES[code];
}

async function explain(error: unknown, home: string): Promise<Q2cError> {
  if (error instanceof Q2cError) return error;
  const errno = errnoOf(error);
  if (errno === "ENOSPC" || errno === "EDQUOT")
    return new Q2cError("DISK_FULL", `the disk is full (${messageOf(error)}); free some space`, "q2c recover");
  if (!["EROFS", "EACCES", "EPERM"].includes(errno))
    return new Q2cError(errno ? "IO_ERROR" : "INTERNAL_ERROR", messageOf(error), "q2c doctor");
  return new Q2cError(
    "HOME_NOT_WRITABLE",
    `cannot write in the home ${home} (${messageOf(error)})${await sandboxAdvice(home)}`,
    "q2c doctor",
  );
}

/** Inside an agent, the usual cause is that agent's sandbox. */
async function sandboxAdvice(home: string): Promise<string> {
  const adapters = (await import("../adapters/registry")).builtInAdapters();
  const hosts = adapters.filter(({ sessionVariable }) => sessionVariable && process.env[sessionVariable]);
  return hosts.map(({ host }) => (host ? `. ${host.sandboxRule(home)}` : "")).join("");
}
