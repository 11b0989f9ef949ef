import * as z from "zod/mini";
import { emptyReceipt, type Receipt } from "../../ack-gate/receipt";
import { causeOfMessage, causeOfStatus } from "../cause";
import type { Parser, TurnRequest } from "../contract";
import { hasType } from "../frame-type";
import { resultFrame, takeResult } from "../result-frame";

const progressFrame = z.lazy(() =>
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("command_lifecycle"), command_uuid: z.string(), state: z.string() }),
    z.object({ type: z.literal("system"), subtype: z.optional(z.string()), session_id: z.optional(z.string()) }),
    z.object({
      type: z.literal("assistant"),
      parent_tool_use_id: z.nullish(z.string()),
      message: z.object({ content: z.array(z.object({ text: z.optional(z.string()), name: z.optional(z.string()) })) }),
    }),
  ]),
);

/** What Claude Code adds to the result frame that it shares with Qoder. */
const resultDetails = z.lazy(() =>
  z.object({
    user_message_uuid: z.nullish(z.string()),
    user_message_uuids: z.nullish(z.array(z.string())),
    api_error_status: z.nullish(z.number()),
    api_error: z.nullish(z.string()),
    startup_failure_reason: z.nullish(z.string()),
  }),
);

const isProgress = hasType(/^(command_lifecycle|system|assistant)$/);
const isResult = hasType(/^result$/);

export function createClaudeParser({ turnId }: TurnRequest): Parser {
  const receipt = emptyReceipt();
  let sawAnotherTurn = false;
  return {
    receipt,
    frame(value: unknown): void {
      // A background task can add turns of its own after the one that answers the message.
      if (receipt.record) return;
      if (isProgress(value)) takeProgress(receipt, turnId, progressFrame.safeParse(value).data);
      if (!isResult(value)) return;
      const result = resultFrame.safeParse(value).data;
      const details = resultDetails.safeParse(value).data;
      if (!result || !details) return;
      if (!answers(details, turnId)) {
        sawAnotherTurn = true;
        return;
      }
      const neverStarted = !receipt.started && Boolean(details.startup_failure_reason);
      takeResult(receipt, result);
      takeFailure(receipt, details, neverStarted);
    },
    finish(exitCode: number | null, stderrTail: string): void {
      if (receipt.record) return;
      if (sawAnotherTurn) {
        receipt.error = "Claude Code's result answers another message than the one q2c sent";
        receipt.cause = "ATTRIBUTION_FAILED";
        return;
      }
      const complaint = /^error: (Session ID \S+ is already in use|unknown option).*$/im.exec(stderrTail)?.[0];
      if (exitCode === 1 && !receipt.delivered && complaint) {
        receipt.refusal = { kind: "not-started" };
        receipt.error = complaint;
        receipt.cause = "ADAPTER_UNAVAILABLE";
      }
    },
  };
}

function takeProgress(receipt: Receipt, turnId: string, frame: z.infer<typeof progressFrame> | undefined): void {
  if (frame?.type === "command_lifecycle" && frame.command_uuid === turnId) {
    receipt.delivered = true;
    receipt.started ||= frame.state === "started";
  } else if (frame?.type === "system" && frame.subtype === "init") {
    receipt.delivered = true;
    receipt.announcedSessionId = frame.session_id;
  } else if (frame?.type === "assistant" && !frame.parent_tool_use_id) {
    receipt.delivered = receipt.started = true;
    for (const { text, name } of frame.message.content) {
      receipt.partialText = text ?? receipt.partialText;
      receipt.activity = name ?? receipt.activity;
    }
  }
}

/** Older versions do not name the turn, which leaves the bind line as the only proof. */
function answers(details: z.infer<typeof resultDetails>, turnId: string): boolean {
  const named = details.user_message_uuid;
  return !named || named === turnId || (details.user_message_uuids?.includes(turnId) ?? false);
}

function takeFailure(receipt: Receipt, details: z.infer<typeof resultDetails>, neverStarted: boolean): void {
  if (receipt.record?.success) return;
  if (neverStarted) {
    const lost = details.startup_failure_reason === "resume_target_not_found";
    receipt.delivered = receipt.started = false;
    receipt.refusal = { kind: lost ? "unknown-session" : "not-started" };
    receipt.cause = lost ? "SESSION_LOST" : (causeOfMessage(receipt.error ?? "") ?? "ADAPTER_UNAVAILABLE");
  } else if (details.api_error === "no_credential") {
    receipt.cause = "CREDENTIAL_UNAVAILABLE";
  } else {
    receipt.cause = causeOfStatus(details.api_error_status ?? 0) ?? causeOfMessage(receipt.error ?? "");
  }
}
