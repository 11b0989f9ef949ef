/** The four model APIs, each as far as its agents need it for a whole turn. */

export type ToolCall = { name: string; args: Record<string, unknown>; namespace?: string };

/** One response of the model: its messages, and then perhaps a tool call. */
export interface Output {
  text?: string | string[];
  tool?: ToolCall;
  /** It was cut off at the output limit. */
  limit?: boolean;
  usage?: { fresh: number; cached?: number };
}

export interface Part {
  kind: "user" | "tool" | "image" | "other";
  text: string;
}

export interface Dialect {
  agent: "codex" | "claude" | "gemini" | "opencode";
  path: RegExp;
  /** The conversation, oldest first, with each message cut into its parts. An image's text holds its base64. */
  parts(body): Part[];
  tools(body): string[];
  events(output: Output): object[];
}

const OUTPUT_TOKENS = 5;
let serial = 0;
const nextId = (prefix: string) => `${prefix}_${++serial}`;
const blocks = (content) => (typeof content === "string" ? [{ text: content }] : (content ?? []));
const textsOf = ({ text = [] }: Output) => [text].flat();
const tokensOf = ({ usage }: Output) => ({ fresh: 10, cached: 0, ...usage });
const returned = (value: unknown): Part => ({
  kind: "tool",
  text: typeof value === "string" ? value : JSON.stringify(value),
});

function said(role: string, block): Part {
  const image = block.image_url?.url ?? block.image_url ?? block.source?.data ?? block.inlineData?.data;
  return image ? { kind: "image", text: image } : { kind: role === "user" ? "user" : "other", text: block.text ?? "" };
}

const responses: Dialect = {
  agent: "codex",
  path: /^\/v1\/responses/,
  parts: (body) =>
    body.input.flatMap((item) =>
      item.type?.endsWith("_call_output")
        ? [returned(item.output)]
        : blocks(item.content).map((block) => said(item.role, block)),
    ),
  tools: ({ tools = [] }) => tools.flatMap(({ name, tools }) => tools?.map((tool) => `${name}.${tool.name}`) ?? name),
  events(output) {
    const id = nextId("resp");
    const { tool } = output;
    const { fresh, cached } = tokensOf(output);
    const items = [
      ...textsOf(output).map((text) => ({
        type: "message",
        role: "assistant",
        id: nextId("msg"),
        content: [{ type: "output_text", text }],
      })),
      ...[tool ?? []].flat().map(({ args, ...named }) => ({
        type: "function_call",
        call_id: nextId("call"),
        ...named,
        arguments: JSON.stringify(args),
      })),
    ];
    const usage = {
      input_tokens: fresh + cached,
      input_tokens_details: { cached_tokens: cached },
      output_tokens: OUTPUT_TOKENS,
      total_tokens: fresh + cached + OUTPUT_TOKENS,
    };
    return [
      { type: "response.created", response: { id } },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      output.limit
        ? { type: "response.incomplete", response: { id, incomplete_details: { reason: "max_output_tokens" } } }
        : { type: "response.completed", response: { id, usage } },
    ];
  },
};

const messages: Dialect = {
  agent: "claude",
  path: /^\/v1\/messages(\?|$)/,
  parts: (body) =>
    body.messages.flatMap(({ role, content }) =>
      blocks(content).map((block) => (block.type === "tool_result" ? returned(block.content) : said(role, block))),
    ),
  tools: ({ tools = [] }) => tools.map(({ name }) => name),
  events(output) {
    const { tool, limit } = output;
    const { fresh, cached } = tokensOf(output);
    const usage = { input_tokens: fresh, cache_read_input_tokens: cached, output_tokens: OUTPUT_TOKENS };
    const content = [
      ...textsOf(output).map((text) => [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ]),
      ...[tool ?? []].flat().map(({ name, args }) => [
        { type: "tool_use", id: nextId("toolu"), name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
      ]),
    ];
    const message = { id: nextId("msg"), type: "message", role: "assistant", model: "mock-model", content: [], usage };
    return [
      { type: "message_start", message },
      ...content.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: limit ? "max_tokens" : tool ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

const generateContent: Dialect = {
  agent: "gemini",
  path: /:streamGenerateContent/,
  parts: (body) =>
    body.contents.flatMap(({ role, parts }) =>
      parts.map((part) => (part.functionResponse ? returned(part.functionResponse.response) : said(role, part))),
    ),
  tools: ({ tools = [] }) =>
    tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
  events(output) {
    const { fresh, cached } = tokensOf(output);
    const candidate = (parts: object[], more = {}) => [{ content: { role: "model", parts }, index: 0, ...more }];
    return [
      ...textsOf(output).map((text) => ({ candidates: candidate([{ text }]) })),
      {
        candidates: candidate([output.tool ? { functionCall: output.tool } : { text: "" }], {
          finishReason: output.limit ? "MAX_TOKENS" : "STOP",
        }),
        usageMetadata: {
          promptTokenCount: fresh + cached,
          cachedContentTokenCount: cached,
          candidatesTokenCount: OUTPUT_TOKENS,
          totalTokenCount: fresh + cached + OUTPUT_TOKENS,
        },
      },
    ];
  },
};

const chatCompletions: Dialect = {
  agent: "opencode",
  path: /\/v1\/chat\/completions/,
  parts: (body) =>
    body.messages.flatMap(({ role, content }) =>
      role === "tool" ? [returned(content)] : blocks(content).map((block) => said(role, block)),
    ),
  tools: ({ tools = [] }) => tools.map((tool) => tool.function?.name),
  events(output) {
    const id = nextId("chat");
    const { tool, limit } = output;
    const { fresh, cached } = tokensOf(output);
    const chunk = (choice: object) => ({ id, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] });
    const call = tool && { name: tool.name, arguments: JSON.stringify(tool.args) };
    const tool_calls = [{ index: 0, id: nextId("call"), type: "function", function: call }];
    const usage = {
      prompt_tokens: fresh + cached,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: OUTPUT_TOKENS,
      total_tokens: fresh + cached + OUTPUT_TOKENS,
    };
    return [
      ...textsOf(output).map((content) => chunk({ delta: { role: "assistant", content } })),
      ...(tool ? [chunk({ delta: { role: "assistant", tool_calls } })] : []),
      { ...chunk({ delta: {}, finish_reason: limit ? "length" : tool ? "tool_calls" : "stop" }), usage },
    ];
  },
};

export const DIALECTS = [responses, messages, generateContent, chatCompletions];
