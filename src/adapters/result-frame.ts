import * as z from "zod/mini";
import type { Receipt } from "../ack-gate/receipt";
import { hasType } from "./frame-type";

/** The closing frame that Qoder and Claude Code share, and that loopback imitates. */
export const resultFrame = z.looseObject({
  type: z.literal("result"),
  subtype: z.optional(z.unknown()),
  is_error: z.optional(z.unknown()),
  session_id: z.catch(z.string(), ""),
  result: z.catch(z.string(), ""),
  errors: z.catch(z.array(z.string()), []),
  usage: z.catch(z.optional(z.object({ input_tokens: z.number(), output_tokens: z.number() })), undefined),
});

export function takeResult(receipt: Receipt, frame: z.infer<typeof resultFrame>): void {
  const success = frame.is_error === false && frame.subtype === "success";
  receipt.record = { success, sessionId: frame.session_id, text: frame.result };
  receipt.terminal = success ? "completed" : "failed";
  receipt.usage = frame.usage;
  receipt.error = success ? undefined : frame.result || frame.errors.join("; ") || undefined;
}

const isResult = hasType(/^result$/);

/** Takes any frame, and is cheap on those that are not results. */
export function takeIfResult(receipt: Receipt, value: unknown): void {
  if (!isResult(value)) return;
  const frame = resultFrame.safeParse(value);
  if (frame.success) takeResult(receipt, frame.data);
}
