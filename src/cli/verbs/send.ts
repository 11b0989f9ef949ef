import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import type { Call } from "../../api/call";
import type { SendExtras, SendOptions } from "../../api/send";
import { joinHandoff, send } from "../../api/send";
import { waits } from "../../api/send-options";
import { Q2cError, usage } from "../../protocol/errors";
import { inForeground } from "../foreground";
import type { Invocation } from "../invocation";
import { stdinKind } from "../stdio";

type Flags = Omit<SendOptions, "to"> & { to?: string[]; reply?: boolean; join?: string; batch?: string; jobs?: number };

export async function run(invocation: Invocation, call: Call, flags: Flags, question?: string): Promise<number> {
  const { reply: replyOnly, join, batch, jobs, to = [], ...given } = flags;
  const foreground = { waits: waits(given), replyOnly };
  const piped = {
    stdin: (): AsyncIterable<Uint8Array> => process.stdin,
    onSilence: () => invocation.remark("reading", "Waiting for the input on stdin. If there is none, add </dev/null."),
  };
  if (question !== undefined && (join ?? batch ?? given.payload) !== undefined)
    throw usage(
      "a question as an argument cannot go with --payload, --join or --batch; quote a message of several words",
    );
  if (batch !== undefined)
    return (await import("./send-many")).runBatch(invocation, call, { ...given, batch, jobs, ...piped });
  if (jobs !== undefined) throw usage("--jobs goes with --batch");
  if (join !== undefined) {
    const { timeout, detach } = given;
    return inForeground(invocation, call, foreground, (controls) =>
      joinHandoff(call, join, { timeout, detach, ...controls }),
    );
  }

  const [receiver, ...others] = to;
  if (receiver === undefined) throw usage("send needs --to with a session or adapter (or --join, or --batch)");
  const { message, extras } = messageOfFlags(given, question);
  const options = { ...given, ...message, ...piped };
  if (others.length > 0)
    return (await import("./send-many")).runFanOut(invocation, call, { ...options, to }, foreground, extras);
  return inForeground(invocation, call, foreground, (controls) =>
    send(call, { ...options, to: receiver, ...controls }, extras),
  );
}

/** A question takes stdin as its material. `--payload` leaves it unread, as a `while read` loop needs. */
function messageOfFlags(
  flags: Pick<Flags, "payload" | "payloadFile" | "schema">,
  question: string | undefined,
): { message: Pick<Flags, "payload" | "payloadFile">; extras: SendExtras } {
  const payload = question ?? flags.payload;
  requireUtf8Argument(payload);
  const kind = stdinKind();
  const isTaken = [flags.payloadFile, flags.schema].some((file) => file === "-" || file === "/dev/stdin");
  const readsStdin = question !== undefined && flags.payloadFile === undefined && kind !== "nothing" && !isTaken;
  const payloadFile = readsStdin ? "-" : flags.payloadFile;
  const warn: SendExtras["warn"] = ({ input }) => {
    if (kind === "pipe" && !readsStdin && !isTaken)
      return ["stdin is a pipe, and was not read; to send it, give the message as an argument and not as a flag"];
    const wasMeant = readsStdin ? kind === "pipe" : payload !== undefined && payloadFile !== undefined;
    return wasMeant && !input ? ["the input was empty, so the message went without it"] : [];
  };
  return { message: { payload, payloadFile }, extras: { warn } };
}

/** Node has already put U+FFFD in place of bytes that were not UTF-8, and only Linux still shows what they were. */
function requireUtf8Argument(text: string | undefined): void {
  if (!text?.includes("\ufffd") || (process.platform === "linux" && isUtf8(readFileSync("/proc/self/cmdline")))) return;
  throw new Q2cError("NOT_UTF8", "the message has bytes that are not UTF-8; convert it, or pipe it in as material");
}
