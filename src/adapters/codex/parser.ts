import * as z from "zod/mini";
import { emptyReceipt, type Receipt, type Refusal } from "../../ack-gate/receipt";
import { causeOfMessage } from "../cause";
import type { Parser, TurnRequest } from "../contract";
import { hasType } from "../frame-type";

/** The turn goes to the shared daemon, which runs it in the window that holds the thread. */
export const DAEMON_ROUTE = "daemon";

const codexFrame = z.lazy(() =>
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("thread.started"), thread_id: z.string() }),
    z.object({ type: z.literal("turn.started") }),
    z.object({
      type: z.literal(["item.started", "item.completed"]),
      item: z.object({ type: z.string(), text: z.optional(z.string()), command: z.optional(z.string()) }),
    }),
    z.object({ type: z.literal("error"), message: z.string() }),
    z.object({
      type: z.literal("turn.completed"),
      usage: z.catch(z.optional(z.object({ input_tokens: z.number(), output_tokens: z.number() })), undefined),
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
  // Codex also prints errors that it recovers from, so one counts only if the turn never closes.
  let lastError: string | undefined;
  return {
    receipt,
    frame(value: unknown): void {
      const frame = isWanted(value) ? codexFrame.safeParse(value).data : undefined;
      if (frame?.type === "error") lastError = frame.message;
      else if (frame) takeFrame(receipt, frame, turn);
    },
    finish(exitCode: number | null, stderrTail: string): void {
      if (receipt.terminal === "absent" && lastError) takeError(receipt, lastError);
      if (exitCode && !receipt.started) takeRefusal(receipt, turn, stderrTail);
    },
  };
}

function takeFrame(
  receipt: Receipt,
  frame: Exclude<z.infer<typeof codexFrame>, { type: "error" }>,
  turn: TurnRequest,
): void {
  switch (frame.type) {
    case "thread.started":
      receipt.delivered = true;
      receipt.announcedSessionId = frame.thread_id;
      return;
    case "turn.started":
      receipt.started = true;
      return;
    case "item.started":
      receipt.activity = (frame.item.command ?? frame.item.type).slice(0, 200);
      return;
    case "item.completed":
      if (frame.item.type === "agent_message") receipt.partialText = frame.item.text ?? "";
      return;
    case "turn.completed":
      if (receipt.terminal === "failed") return;
      receipt.terminal = "completed";
      receipt.record = { success: true, sessionId: receipt.announcedSessionId ?? "", text: receipt.partialText ?? "" };
      // Codex counts the whole thread, which is this turn's usage only on the first turn.
      if (turn.fresh) receipt.usage = frame.usage;
      return;
    case "turn.failed":
      receipt.terminal = "failed";
      receipt.record = undefined;
      takeError(receipt, frame.error.message);
  }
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
  if (receipt.refusal) receipt.error = complaint;
}

function heldElsewhere({ access, route }: TurnRequest): Refusal {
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
