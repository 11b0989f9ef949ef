import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { setTimeout as delay, setImmediate as nextTick } from "node:timers/promises";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import {
  type ClientContext,
  client,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type SessionConfigOption,
} from "@agentclientprotocol/sdk";
import * as z from "zod/mini";
import type { Spending } from "../../ack-gate/receipt";
import { excerpt, redactedJson } from "../../security/redact";
import { messageOf } from "../../support/errno";
import { number } from "../../support/fields";
import { addSpending } from "../spending";
import type { ClientFailure, ClientFrame, ClientJob } from "./messages";
import type { Preset } from "./preset";
import type { Relay } from "./relay";

/** An agent that has not opened a session by then is waiting for something, such as a login, that will not come. */
const SETUP_TIMEOUT_MS = 120_000;

const MAX_REFUSALS = 5;
const MAX_ERROR_CHARS = 2000;

// The SDK checks what an agent sends unasked, but not its responses.
const newSession = z.object({ sessionId: z.string().check(z.minLength(1)) });
const promptResponse = z.object({
  stopReason: z.string(),
  usage: z.catch(
    z.optional(
      z.object({
        inputTokens: number,
        outputTokens: number,
        totalTokens: z.nullish(number),
        thoughtTokens: z.nullish(number),
        cachedReadTokens: z.nullish(number),
      }),
    ),
    undefined,
  ),
});

interface Turn {
  readonly job: ClientJob;
  readonly text: string;
  readonly preset: Preset | undefined;
  readonly relay: Relay;
  print(frame: ClientFrame): void;
}

interface Progress {
  step: ClientFailure["step"];
  sessionId: string;
  takesImages?: boolean;
}

/** Holds one turn with the agent and returns the frame that closes it. `gone` says how the agent's process ended. */
export async function converse(
  turn: Turn,
  pipes: { stdin: Writable; stdout: Readable },
  gone: Promise<string>,
): Promise<{ last: ClientFrame; sessionId: string }> {
  const progress: Progress = { step: "setup", sessionId: turn.job.sessionId };
  const stream = ndJsonStream(Writable.toWeb(pipes.stdin), Readable.toWeb(pipes.stdout) as ReadableStream<Uint8Array>);
  const lost = gone.then((how) => Promise.reject(new Error(how)));
  const conversation = client({ name: "q2c" })
    .onRequest("session/request_permission", ({ params }) => turn.relay.permit(params))
    .onNotification("session/update", ({ params }) => {
      // Loading a session replays its old messages, which must never count as the reply.
      if (progress.step === "prompt" && params.sessionId === progress.sessionId) turn.relay.update(params.update);
    })
    .connectWith(stream, async (agent) => {
      const late = delay(SETUP_TIMEOUT_MS).then(() => Promise.reject(new Error("the agent opened no session in time")));
      await Promise.race([openSession(agent, turn, progress), late, lost]);
      return Promise.race([prompt(agent, turn, progress), lost]);
    });
  const last = await conversation.catch((error: unknown) => failureOf(error, progress, gone));
  return { last, sessionId: progress.sessionId };
}

async function failureOf(error: unknown, { step }: Progress, gone: Promise<string>): Promise<ClientFailure> {
  if (error instanceof RequestError) {
    const data = error.data === undefined ? "" : ` ${redactedJson(error.data)}`;
    return { type: "failure", step, code: error.code, message: excerpt(error.message + data, MAX_ERROR_CHARS) };
  }
  const how = await Promise.race([gone, delay(500, messageOf(error))]);
  const when = step === "prompt" ? "in the middle of the turn" : "before the message was sent";
  return { type: "failure", step, message: `lost the agent ${when}: ${how}` };
}

async function openSession(agent: ClientContext, { job, print }: Turn, progress: Progress): Promise<void> {
  const { protocolVersion, agentCapabilities } = await agent.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
  });
  if (protocolVersion !== PROTOCOL_VERSION) {
    throw new Error(`it speaks ACP version ${protocolVersion}, and q2c speaks ${PROTOCOL_VERSION}`);
  }
  progress.takesImages = agentCapabilities?.promptCapabilities?.image;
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
  const optionFor = (wanted: string): string | undefined =>
    opened?.configOptions?.find(({ category }) => category === wanted)?.id;
  const modelOption = optionFor("model");
  if (job.model && modelOption)
    opened = await agent.request("session/set_config_option", { sessionId, configId: modelOption, value: job.model });
  else if (job.model) await agent.request("session/set_model", { sessionId, modelId: job.model });
  if (!job.effort) return;
  const configId = optionFor("thought_level");
  if (!configId)
    throw new RequestError(-32602, "this agent or its model has no reasoning effort to set; send without --effort");
  await agent.request("session/set_config_option", { sessionId, configId, value: job.effort });
}

async function prompt(agent: ClientContext, turn: Turn, progress: Progress): Promise<ClientFrame> {
  const { job, relay, preset } = turn;
  const { sessionId } = progress;
  let spent: Spending = {};
  const ask = async (blocks: ContentBlock[]): Promise<string> => {
    const response = await agent.request("session/prompt", { sessionId, prompt: blocks });
    await nextTick();
    relay.markStarted();
    const { stopReason, usage } = promptResponse.parse(response);
    spent = addSpending(spent, { usage: usage && usageOf(usage) });
    return stopReason;
  };
  // The SDK can hand over a response ahead of the updates that were read with it.
  await nextTick();
  const images = (progress.takesImages ? job.images : []).map(
    ({ path, mediaType }): ContentBlock => ({ type: "image", mimeType: mediaType, data: readFileSync(path, "base64") }),
  );
  progress.step = "prompt";
  let reason = await ask([{ type: "text", text: turn.text }, ...images]);
  for (let left = MAX_REFUSALS; preset?.stopsOnRefusal && relay.silentSinceRefusal && left > 0; left--) {
    relay.silentSinceRefusal = false;
    relay.endMessage();
    reason = await ask([
      { type: "text", text: `[q2c] That tool call is not allowed here. Carry on without it.\n${job.reminder}` },
    ]);
  }
  return { type: "stop", reason, usage: spent.usage ?? relay.spent.usage };
}

/** Agents disagree on whether the input includes cached tokens, but not on the total. */
function usageOf(usage: NonNullable<z.infer<typeof promptResponse>["usage"]>): Spending["usage"] {
  const { inputTokens, outputTokens, totalTokens, thoughtTokens, cachedReadTokens } = usage;
  return {
    input_tokens: Math.max(inputTokens, (totalTokens ?? 0) - outputTokens - (thoughtTokens ?? 0)),
    cached_input_tokens: cachedReadTokens ?? undefined,
    output_tokens: outputTokens,
  };
}
