import { writeFileSync } from "node:fs";
import type {
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import type { Spending } from "../../ack-gate/receipt";
import { FILE_MODE } from "../../support/durable";
import { addSpending } from "../spending";
import type { ClientFrame, ClientJob } from "./messages";
import { answerPermission, changesFiles, isGranted } from "./permission";
import type { Meaning, Preset } from "./preset";
import type { KnownCall } from "./tool-calls";
import { mergeCall } from "./tool-calls";
import { textOf } from "./update-text";

const MAX_TITLE_CHARS = 4096;

/** Turns what an agent sends during the prompt into the client's frames. */
export class Relay {
  /** The turn has used a tool or given more than one message, so it took more than one model call. */
  hasSteps = false;
  /** Nothing has been said since q2c last refused a permission. */
  silentSinceRefusal = false;
  spent: Spending = {};
  readonly #job: ClientJob;
  readonly #preset: Preset | undefined;
  readonly #print: (frame: ClientFrame) => void;
  readonly #calls = new Map<string, KnownCall>();
  #started = false;
  #messageId: string | undefined;
  /** Whose message is coming, if any is. */
  #speaker: "model" | "vendor" | undefined;

  constructor(job: ClientJob, preset: Preset | undefined, print: (frame: ClientFrame) => void) {
    this.#job = job;
    this.#preset = preset;
    this.#print = print;
  }

  markStarted(): void {
    if (this.#started) return;
    this.#started = true;
    this.#print({ type: "started" });
    // Not sooner, so that a turn of one model call leaves the session's prompt cache whole.
    if (this.#job.reminderFile) writeFileSync(this.#job.reminderFile, this.#job.reminder, { mode: FILE_MODE });
  }

  update(update: SessionUpdate): void {
    const meaning = this.#preset?.interpret?.(update) ?? {};
    if (meaning.message && (meaning.message !== "ended-if-notice" || this.#speaker === "vendor"))
      this.endMessage(meaning.message === "abandoned");
    if (meaning.spent) this.spent = addSpending(this.spent, meaning.spent);
    if (meaning.trouble) {
      this.#print({ type: "trouble", text: meaning.trouble });
      return;
    }
    switch (update.sessionUpdate) {
      case "agent_thought_chunk":
        this.markStarted();
        break;
      case "agent_message_chunk":
        this.#say(textOf(update), update.messageId ?? undefined);
        break;
      case "tool_call":
      case "tool_call_update":
        this.#follow(update, meaning);
        break;
      case "usage_update":
        if (update.cost?.currency === "USD") this.#print({ type: "cost", total_usd: update.cost.amount });
    }
  }

  endMessage(abandoned = false): void {
    this.#speaker = undefined;
    this.#print({ type: "break", abandoned });
  }

  permit(request: RequestPermissionRequest): RequestPermissionResponse {
    const { toolCallId: id } = request.toolCall;
    const call = this.#merge(request.toolCall);
    const granted = isGranted(this.#job, call);
    if (!granted && !call.refused) {
      call.refused = this.silentSinceRefusal = true;
      this.#print({ type: "tool-end", id, denied: true });
    }
    return answerPermission(granted, request);
  }

  #say(text: string, messageId: string | undefined): void {
    if (text === "") return;
    this.markStarted();
    if (messageId && this.#messageId && messageId !== this.#messageId) {
      this.hasSteps = true;
      this.endMessage();
    }
    this.#messageId = messageId;
    this.#speaker ??= this.#preset?.notice?.test(text) ? "vendor" : "model";
    this.silentSinceRefusal &&= this.#speaker === "vendor";
    this.#print({ type: "text", text, id: messageId });
  }

  #follow(update: ToolCallUpdate, { denied, exitCode }: Meaning): void {
    const { toolCallId: id, status } = update;
    const call = this.#merge(update);
    if (status !== "completed" && status !== "failed") return;
    this.#calls.delete(id);
    const files = status === "completed" && changesFiles(call) ? call.paths : undefined;
    // Output that merely speaks of a refusal comes from a tool that ran.
    const wasDenied = denied && (status === "failed" || call.kind === "other");
    if (!call.refused) this.#print({ type: "tool-end", id, exit_code: exitCode, files, denied: wasDenied });
  }

  #merge(update: ToolCallUpdate): KnownCall {
    const { toolCallId: id } = update;
    const known = this.#calls.get(id);
    const call = mergeCall(known, update);
    this.#calls.set(id, call);
    this.markStarted();
    this.hasSteps = true;
    if (!known) this.#speaker = undefined;
    const isNews = !known || call.command !== known.command || call.paths.length > known.paths.length;
    if (isNews && !call.refused) {
      const [title = "", command, target] = [call.title, call.command, call.paths[0]].map((text) =>
        text?.slice(0, MAX_TITLE_CHARS),
      );
      this.#print({ type: "tool", id, kind: call.kind, title, command, target, again: known !== undefined });
    }
    return call;
  }
}
