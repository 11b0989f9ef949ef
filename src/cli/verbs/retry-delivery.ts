import type { Call } from "../../api/call";
import type { RetryOptions } from "../../api/retry-delivery";
import { retryDelivery } from "../../api/retry-delivery";
import { inForeground } from "../foreground";
import type { Invocation } from "../invocation";

export function run(
  invocation: Invocation,
  call: Call,
  flags: RetryOptions & { reply?: boolean },
  id = "",
): Promise<number> {
  const { reply: replyOnly, ...options } = flags;
  return inForeground(invocation, call, { waits: true, replyOnly }, (controls) =>
    retryDelivery(call, id, { ...options, ...controls }),
  );
}
