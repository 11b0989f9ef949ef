import { Readable, Writable } from "node:stream";
import { setTimeout as delay, setImmediate as nextTick } from "node:timers/promises";
import {
  type ClientContext,
  client,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type SessionConfigOption,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import * as z from "zod/mini";
import type { ClientFailure, ClientFrame, ClientJob } from "./messages";
import { answerPermission } from "./permission";

/** An agent that has not opened a session by then is waiting for something, such as a login, that will not come. */
const SETUP_TIMEOUT_MS = 120_000;

// The SDK checks what an agent sends unasked, but not its responses.
const newSession = z.object({ sessionId: z.string().check(z.minLength(1)) });
const promptResponse = z.object({
  stopReason: z.string(),
  usage: z.catch(z.optional(z.object({ inputTokens: z.number(), outputTokens: z.number() })), undefined),
});

interface Turn {
  readonly job: ClientJob;
  readonly text: string;
  print(frame: ClientFrame): void;
}

interface Progress {
  step: ClientFailure["step"];
  sessionId: string;
  started: boolean;
  messageId?: string;
}

/** Holds one turn with the agent and returns the frame that closes it. `gone` says how the agent's process ended. */
export async function converse(
  turn: Turn,
  pipes: { stdin: Writable; stdout: Readable },
  gone: Promise<string>,
): Promise<ClientFrame> {
  const progress: Progress = { step: "setup", sessionId: turn.job.sessionId, started: false };
  const stream = ndJsonStream(Writable.toWeb(pipes.stdin), Readable.toWeb(pipes.stdout) as ReadableStream<Uint8Array>);
  const lost = gone.then((how) => Promise.reject(new Error(how)));
  const conversation = client({ name: "q2c" })
    .onRequest("session/request_permission", ({ params }) => answerPermission(turn.job, params))
    .onNotification("session/update", ({ params }) => {
      // Loading a session replays its old messages, which must never count as the reply.
      if (progress.step === "prompt" && params.sessionId === progress.sessionId) relay(turn, progress, params.update);
    })
    .connectWith(stream, async (agent) => {
      const late = delay(SETUP_TIMEOUT_MS).then(() => Promise.reject(new Error("the agent opened no session in time")));
      await Promise.race([openSession(agent, turn, progress), late, lost]);
      return Promise.race([prompt(agent, turn, progress), lost]);
    });
  try {
    return await conversation;
  } catch (error) {
    const { step } = progress;
    if (error instanceof RequestError) {
      const data = error.data === undefined ? "" : ` ${JSON.stringify(error.data)}`;
      return { type: "failure", step, code: error.code, message: `${error.message}${data}`.slice(0, 2000) };
    }
    const how = await Promise.race([gone, delay(500, error instanceof Error ? error.message : String(error))]);
    const when = step === "prompt" ? "in the middle of the turn" : "before the message was sent";
    return { type: "failure", step, message: `lost the agent ${when}: ${how}` };
  }
}

async function openSession(agent: ClientContext, { job, print }: Turn, progress: Progress): Promise<void> {
  const { protocolVersion, agentCapabilities } = await agent.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
  });
  if (protocolVersion !== PROTOCOL_VERSION) {
    throw new Error(`it speaks ACP version ${protocolVersion}, and q2c speaks ${PROTOCOL_VERSION}`);
  }
  const place = { cwd: job.cwd, mcpServers: [] };
  let opened: { configOptions?: SessionConfigOption[] | null } | null;
  if (job.sessionId) {
    progress.step = "resume";
    const method = agentCapabilities?.sessionCapabilities?.resume ? "session/resume" : "session/load";
    opened = await agent.request(method, { ...place, sessionId: job.sessionId });
    progress.step = "setup";
  } else {
    opened = await agent.request("session/new", place);
    progress.sessionId = newSession.parse(opened).sessionId;
  }
  const { sessionId } = progress;
  print({ type: "session", id: sessionId });
  if (job.mode) await agent.request("session/set_mode", { sessionId, modeId: job.mode });
  if (!job.model) return;
  const configId = opened?.configOptions?.find(({ category }) => category === "model")?.id;
  if (configId) await agent.request("session/set_config_option", { sessionId, configId, value: job.model });
  else await agent.request("session/set_model", { sessionId, modelId: job.model });
}

async function prompt(agent: ClientContext, turn: Turn, progress: Progress): Promise<ClientFrame> {
  // The SDK can hand over a response ahead of the updates that were read with it.
  await nextTick();
  progress.step = "prompt";
  const { sessionId } = progress;
  const response = await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: turn.text }] });
  await nextTick();
  markStarted(turn, progress);
  const { stopReason, usage } = promptResponse.parse(response);
  return {
    type: "stop",
    reason: stopReason,
    usage: usage && { input_tokens: usage.inputTokens, output_tokens: usage.outputTokens },
  };
}

function relay(turn: Turn, progress: Progress, update: SessionUpdate): void {
  if (update.sessionUpdate === "agent_thought_chunk") markStarted(turn, progress);
  if (update.sessionUpdate === "tool_call") {
    markStarted(turn, progress);
    turn.print({ type: "tool", title: update.title.slice(0, 200) });
    progress.messageId = undefined;
  }
  if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
    markStarted(turn, progress);
    // Two messages must not run into one line: the second may be the bind line.
    const separate = progress.messageId && update.messageId && progress.messageId !== update.messageId;
    progress.messageId = update.messageId ?? undefined;
    turn.print({ type: "text", text: `${separate ? "\n" : ""}${update.content.text}` });
  }
}

function markStarted(turn: Turn, progress: Progress): void {
  if (!progress.started) turn.print({ type: "started" });
  progress.started = true;
}
