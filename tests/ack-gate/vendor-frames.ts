// A turn's steps as each vendor prints them. What a vendor never prints, such as Codex a subagent's text, gives no frame.
import { PRESETS } from "../../src/adapters/acp/presets/index";
import { Relay } from "../../src/adapters/acp/relay";

export const NONCE = "0123456789abcdef";
export const TURN = {
  turnId: "t",
  role: "receiver",
  providerSessionId: "s",
  fresh: false,
  workspace: "/",
  access: "read",
  model: "",
  route: "",
  allow: [],
};

const halves = ({ text, cutAt }) =>
  cutAt > 0 && cutAt < text.length ? [text.slice(0, cutAt), text.slice(cutAt)] : [text];
const result = (text, fields) => ({
  type: "result",
  subtype: "success",
  is_error: false,
  session_id: "s",
  result: text,
  ...fields,
});

function codex(steps) {
  const item = (fields) => ({ type: "item.completed", item: { id: "i", ...fields } });
  const print = {
    message: ({ text }) => item({ type: "agent_message", text }),
    tool: () => item({ type: "command_execution", command: "ls", exit_code: 0 }),
    notice: ({ text }) => item({ type: "error", message: text }),
    summary: ({ text }) => item({ type: "reasoning", text }),
    abandoned: ({ text }) => ({ type: "error", message: text }),
  };
  const middle = steps.flatMap((step) => print[step.is]?.(step) ?? []);
  return {
    frames: [
      { type: "thread.started", thread_id: "s" },
      { type: "turn.started" },
      ...middle,
      { type: "turn.completed" },
    ],
  };
}

function claude(steps) {
  let serial = 0;
  const says = (block, fields = {}) => ({
    type: "assistant",
    message: { id: `m${serial++}`, content: [block] },
    ...fields,
  });
  const told = (text) => ({ type: "user", isSynthetic: true, message: { content: [{ type: "text", text }] } });
  const print = {
    message: (step) =>
      halves(step).flatMap((text, index) => [
        ...(index ? [told("Output token limit hit. Resume.")] : []),
        says({ text }),
      ]),
    tool: () => says({ id: "u", name: "Read", input: {} }),
    subagent: ({ text }) => says({ text }, { parent_tool_use_id: "u" }),
    summary: ({ text }) => [{ type: "system", subtype: "compact_boundary" }, told(text)],
    notice: ({ text }) => says({ text }, { error: "rate_limit" }),
  };
  const others = steps.filter(({ is }) => is === "other turn");
  const otherTurn = (fields) => others.flatMap(({ text }) => [says({ text }), result(text, fields)]);
  return {
    frames: [
      ...otherTurn({ origin: { kind: "task-notification" } }),
      { type: "command_lifecycle", command_uuid: "t", state: "started" },
      ...steps.flatMap((step) => print[step.is]?.(step) ?? []),
      result(steps.findLast(({ is }) => is === "message")?.text ?? "", { user_message_uuid: "t" }),
      ...otherTurn({ user_message_uuid: "another" }),
    ],
  };
}

function qoder(steps) {
  const said = steps.filter(({ is }) => is === "message").slice(-1);
  return { said, frames: [result(said[0]?.text ?? "")] };
}

const chunk = (text, fields = {}) => ({
  sessionUpdate: "agent_message_chunk",
  content: { type: "text", text },
  ...fields,
});
const CALL_ENDS = { sessionUpdate: "usage_update", used: 1, size: 9 };

/** The agent's updates go through the real client's relay. */
const acp = (name, print) => (steps) => {
  const frames = [{ type: "session", id: "s" }];
  const relay = new Relay({}, PRESETS.get(name), (frame) => frames.push(frame));
  const tool = (_, id) => ({ sessionUpdate: "tool_call", toolCallId: id, title: "read", status: "completed" });
  for (const [index, step] of steps.entries())
    for (const update of [{ tool, ...print }[step.is]?.(step, `id${index}`) ?? []].flat()) relay.update(update);
  const not_own = steps.flatMap(({ is }, index) => (is === "summary" ? `id${index}` : []));
  return { frames: [...frames, { type: "stop", reason: "end_turn", not_own }] };
};

export const FRAMES = {
  codex,
  claude,
  qoder,
  gemini: acp("gemini", {
    message: (step) => [...halves(step).map((text) => chunk(text)), CALL_ENDS],
    abandoned: ({ text }) => [
      chunk(text),
      { ...chunk("Retrying"), sessionUpdate: "agent_thought_chunk", _meta: { retry: true } },
    ],
  }),
  opencode: acp("opencode", {
    message: (step, messageId) => halves(step).map((text) => chunk(text, { messageId })),
    summary: ({ text }, messageId) => chunk(text, { messageId }),
  }),
  copilot: acp("copilot", {
    // Only a tool call ends a message there.
    message: (step, toolCallId) => [
      ...halves(step).flatMap((text) => [CALL_ENDS, chunk(text)]),
      { sessionUpdate: "tool_call", toolCallId, title: "read" },
    ],
    notice: () => [CALL_ENDS, chunk("Info: foreign notice")],
    abandoned: ({ text }) => [
      CALL_ENDS,
      chunk(text),
      chunk("Info: Request failed due to a transient API error. Retrying..."),
    ],
  }),
  qwen: acp("qwen", {
    message: (step) => [
      ...halves(step).map((text) => chunk(text)),
      chunk("", { _meta: { usage: { inputTokens: 1, outputTokens: 1 } } }),
    ],
  }),
};
