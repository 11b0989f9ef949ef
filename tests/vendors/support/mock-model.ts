import { EventEmitter, once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { DIALECTS, type Dialect, type Output } from "./dialects";

export interface ModelCall {
  agent: string;
  model: string;
  /** The whole request. */
  // biome-ignore lint/suspicious/noExplicitAny: each API has a shape of its own
  body: any;
  headers: object;
  tools: string[];
  images: string[];
  /** The newest user text that holds a bind line, else the newest of all: agents add reminders of their own. */
  prompt: string;
  /** Everything said so far, the prompt included. */
  history: string;
  /** What the agent's tool returned, on the call that follows a tool call. */
  toolResult?: string;
  /** Settles when the agent hangs up or the answer has been sent. */
  closed: Promise<unknown>;
}

export type Answer = Output | { status: number } | { cut: true };
export type MockModel = Awaited<ReturnType<typeof startMockModel>>;

const BIND_LINE = /^Q2C-BIND: [0-9a-f]{16}$/gm;

/** The bind line that the model can see in this call. */
export function bindOf(call: ModelCall): string | undefined {
  return call.prompt.match(BIND_LINE)?.at(-1);
}

/** What an agent that follows q2c's instruction says. */
export function obey(call: ModelCall, text = "pong"): Answer {
  const lines = [text, call.prompt.match(/^ACKED$/m)?.[0], bindOf(call)];
  return { text: lines.filter(Boolean).join("\n") };
}

/** A model on loopback for all the agents. Assign `answer` to script it. */
export async function startMockModel() {
  const arrivals = new EventEmitter();
  const server = createServer(async (request, response) => {
    const dialect = DIALECTS.find(({ path }) => path.test(request.url ?? ""));
    const body = dialect && (await json(request).catch(() => undefined));
    if (!dialect || !body) return void response.writeHead(404).end("{}");
    const call = readCall(dialect, body, request.url ?? "", response);
    if (isHousekeeping(body, call)) return respond(dialect, { text: "A title" }, response);
    model.calls.push(call);
    arrivals.emit("call", call);
    respond(dialect, await model.answer(call), response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const model = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls: [] as ModelCall[],
    answer: obey as (call: ModelCall) => Answer | Promise<Answer>,
    /** Gives these answers in turn, and the last one from then on. `<B>` stands for the newest bind line that it was sent. */
    play(...script: Answer[]) {
      let bind = "";
      model.answer = (call) => {
        bind = bindOf(call) ?? bind;
        return JSON.parse(JSON.stringify(script.length > 1 ? script.shift() : script[0]).replaceAll("<B>", bind));
      };
    },
    /** Keeps every answer back until `release`. */
    hold() {
      const released = once(arrivals, "release");
      const first = once(arrivals, "call");
      model.answer = (call) => released.then(() => obey(call));
      return {
        /** The first call. Fails at once if `sending` ends without one. */
        arrived: (sending: PromiseLike<unknown>): Promise<ModelCall> =>
          Promise.race([
            first.then(([call]) => call),
            sending.then((result) => Promise.reject(new Error(`no model call: ${JSON.stringify(result)}`))),
          ]),
        release: () => void arrivals.emit("release"),
      };
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
  return model;
}

/** Agents also ask for a session title or notes to remember, which are no part of the turn. */
function isHousekeeping(body, { agent, history }: ModelCall): boolean {
  if (agent === "qwen")
    return !history.startsWith("You are Qwen Code") || /^\[SUGGESTION MODE|^Managed memory has/m.test(history);
  return body.model === "mock-titles" || body.text?.format?.schema?.properties?.title !== undefined;
}

function readCall(dialect: Dialect, body, url: string, response: ServerResponse): ModelCall {
  const parts = dialect.parts(body);
  const bound = parts.findLastIndex(({ kind, text }) => kind === "user" && text.match(BIND_LINE));
  const at = bound >= 0 ? bound : parts.findLastIndex(({ kind }) => kind === "user");
  return {
    // Several agents speak one API, and those that borrow it put their name in front of its path.
    agent: /^\/(\w+)\/v1\//.exec(url)?.[1] ?? dialect.agent,
    body,
    headers: response.req.headers,
    tools: dialect.tools(body),
    images: parts.filter(({ kind }) => kind === "image").map(({ text }) => text),
    model: body.model ?? /models\/(.+):/.exec(url)?.[1],
    prompt: parts[at]?.text ?? "",
    history: parts.map(({ text }) => text).join("\n"),
    toolResult: parts.slice(at).findLast(({ kind }) => kind === "tool")?.text,
    closed: once(response, "close"),
  };
}

function respond(dialect: Dialect, answer: Answer, response: ServerResponse): void {
  if ("status" in answer) {
    const error = {
      code: answer.status,
      type: "mock_error",
      message: answer.status === 401 ? "Invalid API key" : "Try again later",
    };
    response.writeHead(answer.status, { "content-type": "application/json" }).end(JSON.stringify({ error }));
    return;
  }
  const events = "cut" in answer ? dialect.events({ text: "half an ans" }).slice(0, -1) : dialect.events(answer);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    response.write(`${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end(dialect.agent === "opencode" ? "data: [DONE]\n\n" : "");
}
