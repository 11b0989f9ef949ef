import * as z from "zod/mini";
import { emptyReceipt, type Receipt, type Refusal } from "../../ack-gate/receipt";
import { number, optionalNumber, optionalText, text } from "../../support/fields";
import { causeOfMessage } from "../cause";
import type { Parser, TurnRequest } from "../contract";
import { hasType } from "../frame-type";

/** The turn goes to the shared daemon, which runs it in the window that holds the thread. */
export const DAEMON_ROUTE = "daemon";

import { parse as parseShell } from "shell-quote";

const itemSchema = z.lazy(() =>
  z.object({
    id: z.catch(text, ""),
    type: text,
    text: optionalText,
    command: optionalText,
    exit_code: z.nullish(number),
    status: optionalText,
    tool: optionalText,
    changes: z.optional(z.array(z.object({ path: text }))),
  }),
);

const codexFrame = z.lazy(() =>
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("thread.started"), thread_id: z.string() }),
    z.object({ type: z.literal("turn.started") }),
    z.object({
      type: z.literal(["item.started", "item.completed"]),
      item: itemSchema,
    }),
    z.object({ type: z.literal("error"), message: z.string() }),
    z.object({
      type: z.literal("turn.completed"),
      usage: z.catch(
        z.optional(z.object({ input_tokens: number, cached_input_tokens: optionalNumber, output_tokens: number })),
        undefined,
      ),
    }),
    z.object({
      type: z.literal("turn.failed"),
      error: z.catch(z.object({ message: z.string() }), { message: "the turn failed" }),
    }),
  ]),
);
const isWanted = hasType(/^(thread\.started|turn\.\w+|item\.(started|completed)|error)$/);

export function createCodexParser(turn: TurnRequest): Parser {
  const receipt = emptyReceipt();
  return {
    receipt,
    noise: /^(?:WARNING: This thread is configured|- To (?:review|change|disable) |warning: Untrusted project).*\n?/gm,
    frame(value: unknown): void {
      const frame = isWanted(value) ? codexFrame.safeParse(value).data : undefined;
      if (!frame) return;
      // Codex also prints errors that it recovers from, so one counts only until the turn moves on.
      receipt.trouble =
        frame.type === "error" ? { text: frame.message, cause: causeOfMessage(frame.message) } : undefined;
      if (frame.type !== "error") takeFrame(receipt, frame);
    },
    finish(exitCode: number | null, stderrTail: string): void {
      receipt.totals ??= {};
      if (receipt.terminal === "absent" && receipt.trouble) takeError(receipt, receipt.trouble.text);
      if (exitCode && !receipt.started) takeRefusal(receipt, turn, stderrTail);
    },
  };
}

function takeFrame(receipt: Receipt, frame: Exclude<z.infer<typeof codexFrame>, { type: "error" }>): void {
  switch (frame.type) {
    case "thread.started":
      receipt.delivered = true;
      receipt.announcedSessionId = frame.thread_id;
      return;
    case "turn.started":
      receipt.started = true;
      return;
    case "item.started":
    case "item.completed":
      takeItem(receipt, frame.item, frame.type === "item.completed");
      return;
    case "turn.completed":
      if (receipt.terminal === "failed") return;
      receipt.terminal = "completed";
      receipt.record = { success: true, sessionId: receipt.announcedSessionId ?? "" };
      receipt.totals = { usage: frame.usage };
      return;
    case "turn.failed":
      receipt.terminal = "failed";
      receipt.record = undefined;
      takeError(receipt, frame.error.message);
  }
}

function takeItem(receipt: Receipt, item: z.infer<typeof itemSchema>, isOver: boolean): void {
  const { account } = receipt;
  if (item.type === "agent_message" && isOver) account.say(item.text ?? "");
  if (!/^(command_execution|file_change|mcp_tool_call|web_search)$/.test(item.type)) return;
  const command = item.command && withoutShell(item.command);
  const paths = item.changes?.map(({ path }) => path) ?? [];
  receipt.activity = command ?? [item.tool ?? item.type, ...paths].join(" ");
  account.beginTool(item.id, { tool: item.tool ?? item.type, command, target: paths.join(", ") || undefined });
  if (!isOver) return;
  // A command whose approval was refused never ran, and so fails without a status.
  const denied = item.status === "declined" || (item.status === "failed" && item.exit_code === null);
  account.endTool(item.id, { exitCode: item.exit_code, files: item.status === "completed" ? paths : [], denied });
}

/** The command that the model wrote, which Codex shows as the argument of a shell. */
function withoutShell(line: string): string {
  const quoted = /^\S*sh -l?c (.+)$/s.exec(line)?.[1];
  const [only, ...others] = quoted && !quoted.includes("${") ? parseShell(quoted, (name) => `$${name}`) : [];
  return typeof only === "string" && others.length === 0 ? only : line;
}

function takeError(receipt: Receipt, message: string): void {
  receipt.error = message;
  receipt.cause = causeOfMessage(message);
}

/** Only these exact complaints prove that no turn began; any other early exit might follow one. */
function takeRefusal(receipt: Receipt, turn: TurnRequest, stderr: string): void {
  const complaint = stderr.split("\n").findLast((line) => /^error\b/i.test(line)) ?? "";
  if (complaint.includes("no rollout found for thread id")) {
    receipt.refusal = { kind: "unknown-session" };
    receipt.cause = "SESSION_LOST";
  } else if (complaint.includes("already has an active turn")) {
    receipt.refusal = { kind: "busy", route: DAEMON_ROUTE };
  } else if (/already has an active writer|failed to connect to remote app server/.test(complaint)) {
    receipt.refusal = heldElsewhere(turn);
  } else if (/^(Error loading config|error: (unexpected argument|invalid value))/.test(complaint)) {
    receipt.refusal = { kind: "not-started" };
    receipt.cause = "ADAPTER_UNAVAILABLE";
  }
  const advice = complaint.includes("unexpected argument") ? "; upgrade Codex" : "";
  if (receipt.refusal) receipt.error = complaint + advice;
}

function heldElsewhere({ access, route, pinned, role }: TurnRequest): Refusal {
  if (pinned && role === "receiver") {
    const advice =
      "the thread is open elsewhere, where it cannot be moved; close its window, or send without --workspace";
    return { kind: "busy", advice };
  }
  if (access !== "inherit") {
    const advice =
      `the thread is open elsewhere, where Codex cannot hold it to ${access} access; close its window (the daemon ` +
      "lets go about a minute later), or send again with --access inherit to use the window's own permissions";
    return { kind: "busy", advice };
  }
  const advice =
    "q2c reaches an open thread only through the shared daemon; close the Codex that holds it, or reopen its window " +
    "after codex app-server daemon start";
  // Take turns between the two routes: the holder may let go, or a daemon may come up.
  return { kind: "busy", route: route === DAEMON_ROUTE ? "" : DAEMON_ROUTE, advice };
}
