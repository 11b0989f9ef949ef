import { emptyReceipt, type Receipt } from "../../ack-gate/receipt";
import type { FailureClass } from "../../protocol/enums";
import { causeOfMessage, causeOfStatus } from "../cause";
import type { Parser } from "../contract";
import { hasType } from "../frame-type";
import { type ClientFailure, type ClientFrame, clientFrame } from "./messages";

const MAX_REPLY_CHARS = 16 * 1024 * 1024;
const AUTH_REQUIRED = -32000;
const EARLY_STOPS = ["max_tokens", "max_turn_requests", "refusal", "cancelled"];
const isWanted = hasType(/^(session|started|text|tool|stop|failure)$/);

/** Folds the client's frames. The reply is the agent's last stretch of text: what precedes a tool call is narration. */
export function createAcpParser(): Parser {
  const receipt = emptyReceipt();
  let afterTool = false;
  let overflowed = false;
  let lost = false;

  function takeText(text: string): void {
    if (afterTool && text.trim() === "") return;
    if (afterTool) [receipt.partialText, afterTool, overflowed] = ["", false, false];
    const soFar = receipt.partialText ?? "";
    overflowed ||= soFar.length + text.length > MAX_REPLY_CHARS;
    if (!overflowed) receipt.partialText = soFar + text;
  }

  return {
    receipt,
    frame(value: unknown): void {
      const frame = isWanted(value) ? clientFrame.safeParse(value).data : undefined;
      switch (frame?.type) {
        case "session":
          receipt.announcedSessionId = frame.id;
          break;
        case "started":
          receipt.delivered = receipt.started = true;
          break;
        case "text":
          takeText(frame.text);
          break;
        case "tool":
          afterTool = true;
          receipt.activity = frame.title;
          break;
        case "stop":
          takeStop(receipt, frame, overflowed);
          break;
        case "failure":
          lost = frame.code === undefined;
          takeFailure(receipt, frame);
      }
    },
    finish(_exitCode: number | null, stderrTail: string): void {
      // An agent that died, or the ssh in front of it, could say why only on stderr.
      const lastWords = stderrTail.trim().split("\n").at(-1);
      if (lost && lastWords) receipt.error += `: ${lastWords}`;
    },
  };
}

function takeStop(receipt: Receipt, { reason, usage }: Extract<ClientFrame, { type: "stop" }>, cut: boolean): void {
  const ended = reason === "end_turn";
  receipt.terminal = ended ? "completed" : EARLY_STOPS.includes(reason) ? "failed" : "unknown";
  const sessionId = receipt.announcedSessionId ?? "";
  receipt.record = { success: ended && !cut, sessionId, text: receipt.partialText ?? "" };
  receipt.usage = usage;
  if (!ended) receipt.error = `the agent stopped early: ${reason}`;
  else if (cut) receipt.error = `the reply is longer than ${MAX_REPLY_CHARS} characters`;
}

function takeFailure(receipt: Receipt, { step, message, code }: ClientFailure): void {
  const answered = code !== undefined;
  const cause = answered ? causeOfError(code, message) : undefined;
  receipt.error = message;
  if (step === "prompt") {
    // Without an answer the agent may still be at work, at the far end of a dropped connection.
    receipt.terminal = answered ? "failed" : "absent";
    receipt.cause = answered ? cause : "UNKNOWN";
  } else if (step === "resume" && answered && !cause) {
    receipt.refusal = { kind: "unknown-session" };
    receipt.cause = "SESSION_LOST";
  } else {
    receipt.refusal = { kind: "not-started" };
    receipt.cause = cause ?? "ADAPTER_UNAVAILABLE";
  }
}

/** Gemini CLI puts the HTTP status in the code; opencode gives only the provider's words and an error name. */
function causeOfError(code: number, message: string): FailureClass | undefined {
  if (code === AUTH_REQUIRED || message.includes("ProviderAuthError")) return "CREDENTIAL_UNAVAILABLE";
  const named = message.includes("APIError") ? "UPSTREAM_UNAVAILABLE" : undefined;
  return causeOfStatus(code) ?? causeOfMessage(message) ?? named;
}
