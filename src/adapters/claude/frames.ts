import * as z from "zod/mini";
import { flag, number, optionalNumber, optionalText, text, words } from "../../support/fields";

/** q2c's own frame, printed in place of a turn when the session is open somewhere else. */
export const OPEN_ELSEWHERE = "q2c_session_open";

const block = z.lazy(() =>
  z.object({
    type: optionalText,
    text: optionalText,
    id: optionalText,
    name: optionalText,
    input: z.catch(
      z.optional(z.object({ command: optionalText, file_path: optionalText, url: optionalText })),
      undefined,
    ),
    tool_use_id: optionalText,
    is_error: z.nullish(flag),
    content: z.catch(text, ""),
  }),
);
export type Block = z.infer<typeof block>;

export const progressFrame = z.lazy(() => {
  const spoken = {
    parent_tool_use_id: z.nullish(text),
    message: z.object({ id: optionalText, model: optionalText, stop_reason: z.nullish(text), content: z.array(block) }),
  };
  return z.discriminatedUnion("type", [
    z.object({ type: z.literal(OPEN_ELSEWHERE), pid: number }),
    z.object({ type: z.literal("command_lifecycle"), command_uuid: text, state: text }),
    z.object({
      type: z.literal("system"),
      subtype: optionalText,
      session_id: optionalText,
      tool_use_id: optionalText,
      attempt: z.catch(optionalNumber, undefined),
      error_status: z.nullish(number),
    }),
    z.object({ type: z.literal("assistant"), ...spoken, error: z.optional(z.unknown()) }),
    z.object({
      type: z.literal("user"),
      ...spoken,
      tool_use_result: z.catch(
        z.optional(z.object({ filePath: optionalText, notebook_path: optionalText })),
        undefined,
      ),
      tool_result_meta: z.catch(z.array(z.object({ non_execution_kind: optionalText })), []),
    }),
  ]);
});
export type ProgressFrame = z.infer<typeof progressFrame>;

/** What Claude Code adds to the result frame that it shares with Qoder. */
export const resultDetails = z.lazy(() =>
  z.object({
    user_message_uuid: z.nullish(text),
    user_message_uuids: z.nullish(words),
    origin: z.catch(z.optional(z.object({ kind: text })), undefined),
    num_turns: z.nullish(number),
    api_error_status: z.nullish(number),
    api_error: z.nullish(text),
    startup_failure_reason: z.nullish(text),
    structured_output: z.optional(z.unknown()),
    permission_denials: z.catch(
      z.array(z.object({ tool_name: text, tool_use_id: text, tool_input: z.optional(z.unknown()) })),
      [],
    ),
    total_cost_usd: z.nullish(number),
    model_usage_since_last_result: z.catch(z.optional(z.record(text, z.object({ costUSD: number }))), undefined),
  }),
);
export type ResultDetails = z.infer<typeof resultDetails>;
