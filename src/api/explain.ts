import { Q2cError } from "../protocol/errors";
import { redact, shorten } from "../security/redact";
import { errnoOf, isDiskFull, messageOf } from "../support/errno";
import type { Call } from "../transport/context";

const MAX_DETAIL_CHARS = 2000;

/** Any error as the one that q2c's caller gets: with a code, redacted, and with the count of what the call had stored. */
export async function explainError(error: unknown, call: Call): Promise<Q2cError> {
  const { code, message, next } = error instanceof Q2cError ? error : await classify(error, call);
  const explained = new Q2cError(
    code,
    // The id that the next command names is one that q2c has found, and no secret.
    shorten(redact(message, next?.split(" ").slice(2)), MAX_DETAIL_CHARS),
    next,
    error instanceof Q2cError ? undefined : { cause: error },
  );
  explained.sideEffects = call.home.sideEffects;
  if (error instanceof Error && error.stack) explained.stack = redact(error.stack);
  return explained;
}

async function classify(error: unknown, call: Call): Promise<Q2cError> {
  const errno = errnoOf(error);
  if (isDiskFull(error))
    return new Q2cError("DISK_FULL", `the disk is full (${messageOf(error)}); free some space`, "q2c recover");
  if (!["EROFS", "EACCES", "EPERM"].includes(errno))
    return new Q2cError(errno ? "IO_ERROR" : "INTERNAL_ERROR", messageOf(error), "q2c doctor");
  const detail = `cannot write in the home ${call.home.root} (${messageOf(error)})${await sandboxAdvice(call)}`;
  return new Q2cError("HOME_NOT_WRITABLE", detail, "q2c doctor");
}

/** Inside an agent, the usual cause is that agent's sandbox. */
async function sandboxAdvice(call: Call): Promise<string> {
  const adapters = (await import("../adapters/registry")).builtInAdapters(call);
  const hosts = adapters.filter(({ sessionVariable }) => sessionVariable && call.env[sessionVariable]);
  return hosts.map(({ host }) => (host?.sandboxRule ? `. ${host.sandboxRule()}` : "")).join("");
}
