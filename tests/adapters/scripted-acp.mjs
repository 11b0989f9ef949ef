// An ACP agent that follows <directory>/script.json: for each method, the steps to take before it answers.
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [directory, ...args] = process.argv.slice(2);
appendFileSync(join(directory, "args"), `${args.join(" ")}\n`);
const script = JSON.parse(readFileSync(join(directory, "script.json"), "utf8"));
const RESULTS = {
  initialize: { protocolVersion: 1, agentCapabilities: { loadSession: true } },
  "session/new": { sessionId: "s-1" },
  "session/prompt": { stopReason: "end_turn" },
};
const OPTIONS = ["allow_always", "allow_once", "reject_always", "reject_once"].map((kind) => ({
  kind,
  name: kind,
  optionId: `id-${kind}`,
}));

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

async function receive() {
  const { value, done } = await lines.next();
  if (done) return undefined;
  appendFileSync(join(directory, "received.jsonl"), `${value}\n`);
  return JSON.parse(value);
}

async function take(step, { sessionId, prompt }) {
  const update = (update) => send({ method: "session/update", params: { sessionId, update } });
  if (step.say) {
    const text = step.say.replace("<BIND>", prompt?.[0].text.match(/^Q2C-BIND: \w+$/m)[0]);
    update({ sessionUpdate: "agent_message_chunk", messageId: step.messageId, content: { type: "text", text } });
  }
  if (step.tool) update({ sessionUpdate: "tool_call", toolCallId: randomUUID(), title: step.tool });
  const toolCallId = step.id ?? randomUUID();
  if (step.call) update({ sessionUpdate: "tool_call", toolCallId, title: "a call", ...step.call });
  if (step.ignoreTerm) process.on("SIGTERM", () => {});
  if (step.print) console.log(step.print);
  if (step.linger) setInterval(() => {}, 1000);
  if (step.hang) await new Promise(() => setInterval(() => {}, 1000));
  if (step.exit) process.exit(step.exit);
  if (step.ask) {
    const params = { sessionId, toolCall: { toolCallId, ...step.ask }, options: OPTIONS };
    send({ id: "ask", method: "session/request_permission", params });
    await receive();
  }
}

appendFileSync(join(directory, "pids"), `${process.pid}\n`);
for (let request = await receive(); request; request = await receive()) {
  if (!request.method) continue;
  const steps = script[request.method] ?? [];
  for (const step of steps) await take(step, request.params);
  send({ id: request.id, ...(steps.at(-1)?.answer ?? { result: RESULTS[request.method] ?? {} }) });
}
