import type { Call } from "../../api/call";
import type { SendOptions } from "../../api/send";
import { joinHandoff, send, waits } from "../../api/send";
import { usage } from "../../protocol/errors";
import { inForeground } from "../foreground";
import type { Invocation } from "../invocation";

type Flags = Partial<SendOptions> & { reply?: boolean; join?: string; batch?: string; jobs?: number };

export async function run(invocation: Invocation, call: Call, flags: Flags): Promise<number> {
  const { reply: replyOnly, join, batch, jobs, to, ...options } = flags;
  const foreground = { waits: waits(options), replyOnly };
  const stdin = (): AsyncIterable<Uint8Array> => process.stdin;
  if (batch !== undefined)
    return (await import("./send-batch")).runBatch(invocation, call, { ...options, batch, jobs, stdin });
  if (jobs !== undefined) throw usage("--jobs goes with --batch");
  if (join !== undefined) {
    const { timeout, detach } = options;
    return inForeground(invocation, foreground, (controls) =>
      joinHandoff(call, join, { timeout, detach, ...controls }),
    );
  }
  if (to === undefined) throw usage("send needs --to with a session or adapter (or --join, or --batch)");
  return inForeground(invocation, foreground, (controls) => send(call, { ...options, to, stdin, ...controls }));
}
