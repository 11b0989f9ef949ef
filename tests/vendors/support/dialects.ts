/** The four model APIs, each as far as its agent needs it for a whole turn. */

export type ToolCall = { name: string; args: Record<string, unknown> };
export type Output = { text: string } | { tool: ToolCall };

export interface Dialect {
  agent: "codex" | "claude" | "gemini" | "opencode";
  path: RegExp;
  /** The conversation, oldest first, with each message cut into its parts. */
  parts(body): { kind: "user" | "tool" | "other"; text: string }[];
  events(output: Output): object[];
}

let serial = 0;
const nextId = (prefix: string) => `${prefix}_${++serial}`;
const blocks = (content) => (typeof content === "string" ? [{ text: content }] : (content ?? []));
const said = (role: string, text = "") => ({ kind: role === "user" ? "user" : "other", text }) as const;
const returned = (value: unknown) =>
  ({ kind: "tool", text: typeof value === "string" ? value : JSON.stringify(value) }) as const;

const responses: Dialect = {
  agent: "codex",
  path: /^\/v1\/responses/,
  parts: (body) =>
    body.input.flatMap((item) =>
      item.type === "function_call_output"
        ? [returned(item.output)]
        : blocks(item.content).map((block) => said(item.role, block.text)),
    ),
  events(output) {
    const id = nextId("resp");
    const item =
      "tool" in output
        ? {
            type: "function_call",
            call_id: nextId("call"),
            name: output.tool.name,
            arguments: JSON.stringify(output.tool.args),
          }
        : { type: "message", role: "assistant", id: nextId("msg"), content: [{ type: "output_text", ...output }] };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 } } },
    ];
  },
};

const messages: Dialect = {
  agent: "claude",
  path: /^\/v1\/messages(\?|$)/,
  parts: (body) =>
    body.messages.flatMap(({ role, content }) =>
      blocks(content).map((block) => (block.type === "tool_result" ? returned(block.content) : said(role, block.text))),
    ),
  events(output) {
    const usage = { input_tokens: 10, output_tokens: 5 };
    const [content_block, delta, stop_reason] =
      "tool" in output
        ? [
            { type: "tool_use", id: nextId("toolu"), name: output.tool.name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(output.tool.args) },
            "tool_use",
          ]
        : [{ type: "text", text: "" }, { type: "text_delta", ...output }, "end_turn"];
    const message = { id: nextId("msg"), type: "message", role: "assistant", model: "mock-model", content: [], usage };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ];
  },
};

const generateContent: Dialect = {
  agent: "gemini",
  path: /:streamGenerateContent/,
  parts: (body) =>
    body.contents.flatMap(({ role, parts }) =>
      parts.map((part) => (part.functionResponse ? returned(part.functionResponse.response) : said(role, part.text))),
    ),
  events(output) {
    const part = "tool" in output ? { functionCall: output.tool } : output;
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP", index: 0 }] }];
  },
};

const chatCompletions: Dialect = {
  agent: "opencode",
  path: /^\/v1\/chat\/completions/,
  parts: (body) =>
    body.messages.flatMap(({ role, content }) =>
      role === "tool" ? [returned(content)] : blocks(content).map((block) => said(role, block.text)),
    ),
  events(output) {
    const id = nextId("chat");
    const chunk = (choice: object) => ({ id, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] });
    if ("text" in output) {
      return [
        chunk({ delta: { role: "assistant", content: output.text } }),
        chunk({ delta: {}, finish_reason: "stop" }),
      ];
    }
    const call = { name: output.tool.name, arguments: JSON.stringify(output.tool.args) };
    const tool_calls = [{ index: 0, id: nextId("call"), type: "function", function: call }];
    return [chunk({ delta: { role: "assistant", tool_calls } }), chunk({ delta: {}, finish_reason: "tool_calls" })];
  },
};

export const DIALECTS = [responses, messages, generateContent, chatCompletions];
