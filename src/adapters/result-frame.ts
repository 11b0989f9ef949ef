import * as z from "zod/mini";
import type { Receipt } from "../ack-gate/receipt";
import { number } from "../support/fields";
import { hasType } from "./frame-type";

/** The closing frame that Qoder and Claude Code share, and that loopback imitates. */
export const resultFrame = z.looseObject({
  type: z.literal("result"),
  subtype: z.optional(z.unknown()),
  is_error: z.optional(z.unknown()),
  session_id: z.catch(z.string(), ""),
  result: z.catch(z.string(), ""),
  errors: z.catch(z.array(z.string()), []),
  usage: z.catch(
    z.optional(
      z.object({
        input_tokens: number,
        output_tokens: number,
        cache_read_input_tokens: z.catch(number, 0),
        cache_creation_input_tokens: z.catch(number, 0),
      }),
    ),
    undefined,
  ),
});

export function takeResult(receipt: Receipt, frame: z.infer<typeof resultFrame>): void {
  const success = frame.is_error === false && frame.subtype === "success";
  receipt.record = { success, sessionId: frame.session_id };
  receipt.terminal = success ? "completed" : "failed";
  const { usage } = frame;
  receipt.spent.usage = usage && {
    input_tokens: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
    cached_input_tokens: usage.cache_read_input_tokens,
    output_tokens: usage.output_tokens,
  };
  receipt.error = success ? undefined : frame.result || frame.errors.join("; ") || undefined;
}

const isResult = hasType(/^result$/);

/** Takes any frame, and is cheap on those that are not results. */
export function takeIfResult(receipt: Receipt, value: unknown): void {
  if (!isResult(value)) return;
  const frame = resultFrame.safeParse(value);
  if (!frame.success) return;
  takeResult(receipt, frame.data);
  receipt.account.say(frame.data.result);
}
