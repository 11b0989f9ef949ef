import type { Message } from "../../ack-gate/account";
import { LONG_MESSAGE_CHARS } from "../../ack-gate/account";
import { emptyReceipt, type Receipt } from "../../ack-gate/receipt";
import type { FailureClass } from "../../protocol/enums";
import { causeOfMessage, causeOfStatus } from "../cause";
import type { Parser } from "../contract";
import { hasType } from "../frame-type";
import { type ClientFailure, type ClientFrame, clientFrame } from "./messages";
import type { Preset } from "./preset";

const AUTH_REQUIRED = -32000;
const EARLY_STOPS = ["max_tokens", "max_turn_requests", "refusal", "cancelled"];
const isWanted = hasType(/^(session|started|text|break|trouble|tool|tool-end|cost|stop|failure)$/);

/** Folds the client's frames. */
export function createAcpParser(preset: Preset | undefined): Parser {
  const receipt = emptyReceipt();
  let lost = false;
  return {
    receipt,
    frame(value: unknown): void {
      const frame = isWanted(value) ? clientFrame.safeParse(value).data : undefined;
      if (frame) takeFrame(receipt, frame);
      if (frame?.type === "failure") lost = frame.code === undefined;
    },
    finish(_exitCode: number | null, stderrTail: string): void {
      if (preset?.notice) takeNotices(receipt, preset.notice);
      // An agent that died, or the ssh in front of it, could say why only on stderr.
      const lastWords = stderrTail.trim().split("\n").at(-1);
      if (lost && lastWords) receipt.error += `: ${lastWords}`;
    },
  };
}

function takeFrame(receipt: Receipt, frame: ClientFrame): void {
  const { account } = receipt;
  if (frame.type === "text" || frame.type === "tool") receipt.trouble = undefined;
  switch (frame.type) {
    case "session":
      receipt.announcedSessionId = frame.id;
      break;
    case "started":
      receipt.delivered = receipt.started = true;
      break;
    case "text":
      account.extend(frame.text, frame.id);
      break;
    case "break":
      if (frame.abandoned) account.abandonMessage();
      account.endMessage();
      break;
    case "trouble":
      receipt.trouble = { text: frame.text, cause: "UPSTREAM_UNAVAILABLE" };
      break;
    case "tool":
      if (!frame.again) account.endMessage();
      account.beginTool(frame.id ?? "", {
        ...frame,
        tool: frame.kind && frame.kind !== "other" ? frame.kind : frame.title,
      });
      receipt.activity = frame.command ?? frame.title;
      break;
    case "tool-end":
      account.endTool(frame.id, { ...frame, exitCode: frame.exit_code });
      break;
    case "cost":
      receipt.totals = { cost_usd: frame.total_usd };
      break;
    case "stop":
      takeStop(receipt, frame);
      break;
    case "failure":
      takeFailure(receipt, frame);
  }
}

function takeStop(receipt: Receipt, { reason, usage, cost_usd, not_own = [] }: ClientFrame & { type: "stop" }): void {
  const success = reason === "end_turn";
  receipt.terminal = success ? "completed" : EARLY_STOPS.includes(reason) ? "failed" : "unknown";
  receipt.record = { success, sessionId: receipt.announcedSessionId ?? "" };
  receipt.spent = { usage, cost_usd };
  receipt.account.keep(({ id = "" }) => !not_own.includes(id));
  if (!success) receipt.error = `the agent stopped early: ${reason}`;
}

/** Some agents print their own notices as if the model had, and end a failed turn as if it had gone well. */
function takeNotices(receipt: Receipt, notice: RegExp): void {
  const { account } = receipt;
  const isNotice = ({ text }: Message): boolean => notice.test(text) && !text.includes("Q2C-BIND");
  const last = account.messages.at(-1);
  if (last && isNotice(last) && notice.exec(last.text)?.[1]) {
    receipt.error = last.text;
    receipt.cause = causeOfMessage(last.text) ?? receipt.trouble?.cause;
    receipt.terminal = "failed";
  }
  // A long one may be an answer that only starts like a notice.
  account.keep((message) => !isNotice(message) || message.text.length >= LONG_MESSAGE_CHARS);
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
