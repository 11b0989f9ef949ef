import type * as z from "zod/mini";
import type { Message } from "../../ack-gate/account";
import type { Receipt } from "../../ack-gate/receipt";
import { emptyReceipt } from "../../ack-gate/receipt";
import { causeOfMessage, causeOfStatus } from "../cause";
import type { Parser, TurnRequest } from "../contract";
import { hasType } from "../frame-type";
import { resultFrame, takeResult } from "../result-frame";
import { addSpending } from "../spending";
import type { Block, ProgressFrame, ResultDetails } from "./frames";
import { OPEN_ELSEWHERE, progressFrame, resultDetails } from "./frames";

const isProgress = hasType(/^(command_lifecycle|system|assistant|user|q2c_session_open)$/);
const isResult = hasType(/^result$/);
const REFUSED = /requested permissions|No such tool available|Permission to use .* has been denied|requires approval/;

export class ClaudeParser implements Parser {
  readonly receipt = emptyReceipt();
  readonly #turn: TurnRequest;
  readonly #denied = new Set<string>();
  /** The messages that a result has shown to be this turn's. One process can run other turns too. */
  #own = new Set<Message>();
  #sawAnotherTurn = false;
  #messageId: string | undefined;

  constructor(turn: TurnRequest) {
    this.#turn = turn;
  }

  frame(value: unknown): void {
    const progress = isProgress(value) ? progressFrame.safeParse(value).data : undefined;
    if (progress) this.#takeProgress(progress);
    if (!isResult(value)) return;
    const result = resultFrame.safeParse(value).data;
    const details = resultDetails.safeParse(value).data;
    if (!result || !details) return;
    if (this.#answers(details)) this.#takeResult(result, details);
    else {
      this.#sawAnotherTurn = true;
      this.#keepOwn();
    }
  }

  finish(exitCode: number | null, stderrTail: string): void {
    const { receipt } = this;
    if (receipt.record) return;
    const complaint = /^error: (Session ID \S+ is already in use|unknown option|--json-schema).*$/im.exec(
      stderrTail,
    )?.[0];
    if (exitCode === 1 && !receipt.delivered && complaint) {
      receipt.refusal = { kind: "not-started" };
      receipt.error = complaint + (complaint.includes("unknown option") ? "; upgrade Claude Code" : "");
      receipt.cause = "ADAPTER_UNAVAILABLE";
    } else if (this.#sawAnotherTurn && exitCode === 0) {
      receipt.error = "Claude Code's result answers another message than the one q2c sent";
      receipt.cause = "ATTRIBUTION_FAILED";
    }
  }

  #takeProgress(frame: ProgressFrame): void {
    const { receipt } = this;
    switch (frame.type) {
      case OPEN_ELSEWHERE:
        receipt.error = `Claude Code has it open in process ${frame.pid}`;
        receipt.refusal = {
          kind: "busy",
          advice: "a turn beside that one could drop out of its history; close its window, or send to a fresh session",
        };
        return;
      case "command_lifecycle":
        if (frame.command_uuid !== this.#turn.turnId) return;
        receipt.delivered = true;
        receipt.started ||= frame.state === "started";
        // Whatever was said before this turn began is replayed history, or the end of another turn.
        if (frame.state === "started") this.#keepOwn();
        return;
      case "system":
        this.#takeSystem(frame);
        return;
      case "assistant":
        this.#takeAssistant(frame);
        return;
      case "user":
        for (const block of frame.message.content) this.#takeFeedback(frame, block);
    }
  }

  #takeSystem({ subtype, session_id, tool_use_id, attempt, error_status }: ProgressFrame & { type: "system" }): void {
    const { receipt } = this;
    if (subtype === "init") Object.assign(receipt, { delivered: true, announcedSessionId: session_id });
    if (subtype === "permission_denied" && tool_use_id) this.#deny(tool_use_id);
    if (subtype !== "api_retry") return;
    const text = `Reconnecting to the model, attempt ${attempt}${error_status ? ` (status ${error_status})` : ""}`;
    receipt.trouble = { text, cause: causeOfMessage(text) };
  }

  #takeAssistant({ message, parent_tool_use_id, error }: ProgressFrame & { type: "assistant" }): void {
    const { receipt } = this;
    const { account } = receipt;
    receipt.delivered = receipt.started = true;
    receipt.trouble = undefined;
    const isOwnVoice = !parent_tool_use_id && !error && message.model !== "<synthetic>";
    for (const { text, id, name, input } of message.content) {
      if (id && name) {
        const target = input?.file_path ?? input?.url;
        account.beginTool(id, { tool: name, command: input?.command, target });
        receipt.activity = input?.command ?? [name, target].join(" ");
      }
      if (!text || !isOwnVoice) continue;
      // Each block of a message comes in a frame of its own.
      const continues = message.id !== undefined && message.id === this.#messageId;
      if (continues) account.continueMessage();
      account.say(continues ? `\n${text}` : text);
      this.#messageId = message.id;
    }
    if (isOwnVoice && message.stop_reason === "max_tokens") account.continueMessage();
  }

  #takeFeedback(frame: ProgressFrame & { type: "user" }, { text, tool_use_id, is_error, content }: Block): void {
    const { account } = this.receipt;
    if (!frame.parent_tool_use_id && text?.startsWith("Output token limit hit")) account.continueMessage();
    if (!tool_use_id) return;
    const status = /^Exit code (\d+)/.exec(content)?.[1];
    const neverRan = frame.tool_result_meta.some(({ non_execution_kind }) =>
      /reject|permission/.test(non_execution_kind ?? ""),
    );
    if (is_error && !status && (neverRan || REFUSED.test(content))) this.#deny(tool_use_id);
    const file = frame.tool_use_result?.filePath ?? frame.tool_use_result?.notebook_path;
    const exitCode = is_error ? Number(status) || null : 0;
    account.endTool(tool_use_id, { exitCode, files: file && !is_error ? [file] : [] });
  }

  #deny(id: string): void {
    this.#denied.add(id);
    this.receipt.account.endTool(id, { denied: true });
  }

  /** Older versions do not name the turn, which leaves the bind line as the only proof. */
  #answers({ user_message_uuid: named, user_message_uuids, origin }: ResultDetails): boolean {
    const { turnId } = this.#turn;
    if (named) return named === turnId || (user_message_uuids?.includes(turnId) ?? false);
    // The end of a background task carries on the turn that started it, which may be an earlier one.
    return origin?.kind !== "task-notification" || this.receipt.record !== undefined;
  }

  #takeResult(result: z.infer<typeof resultFrame>, details: ResultDetails): void {
    const { receipt } = this;
    const { account } = receipt;
    const { structured_output, model_usage_since_last_result: byModel } = details;
    const before = { ...receipt.spent };
    takeResult(receipt, result);
    // Versions without the figure for one turn do not carry their total over a resume.
    const cost_usd = byModel ? Object.values(byModel).reduce((sum, { costUSD }) => sum + costUSD, 0) : undefined;
    receipt.spent = addSpending(before, { ...receipt.spent, cost_usd });
    if (!byModel) receipt.spent.cost_usd = details.total_cost_usd ?? undefined;
    for (const { tool_name, tool_use_id } of details.permission_denials) {
      if (this.#denied.has(tool_use_id)) continue;
      account.beginTool(tool_use_id, { tool: tool_name });
      this.#deny(tool_use_id);
    }
    const answer = structured_output === undefined ? result.result : JSON.stringify(structured_output);
    account.endMessage();
    if (!receipt.record?.success) takeFailure(receipt, details);
    else if (!account.messages.at(-1)?.text.trimEnd().endsWith(answer.trim())) account.say(answer);
    this.#own = new Set(account.messages);
  }

  #keepOwn(): void {
    this.receipt.account.keep((message) => this.#own.has(message));
  }
}

function takeFailure(receipt: Receipt, details: ResultDetails): void {
  const { error = "" } = receipt;
  const lost = details.num_turns === 0 && error.includes("No conversation found");
  if (!receipt.started && (lost || details.startup_failure_reason)) {
    const isUnknown = lost || details.startup_failure_reason === "resume_target_not_found";
    receipt.delivered = false;
    receipt.refusal = { kind: isUnknown ? "unknown-session" : "not-started" };
    receipt.cause = isUnknown ? "SESSION_LOST" : (causeOfMessage(error) ?? "ADAPTER_UNAVAILABLE");
  } else if (details.api_error === "no_credential") receipt.cause = "CREDENTIAL_UNAVAILABLE";
  else receipt.cause = causeOfStatus(details.api_error_status ?? 0) ?? causeOfMessage(error);
}
