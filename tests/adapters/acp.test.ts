import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, handoffFile } from "../harness";
import { acpAgent, echoAgent } from "./stand-ins";

const REPLY = { say: "done\n<BIND>" };
const PARKED = { exitCode: 1, state: "DELIVERY_FAILED" };
const fails = (code: number, message = "no") => ({ answer: { error: { code, message } } });
const prompting = (...steps: object[]) => ({ "session/prompt": steps });

test("the echo agent completes both legs", async () => {
  const echo = echoAgent();
  const sender = await echo.q2c("sessions", "create", "--adapter", "mine", "--role", "sender");
  expect(await echo.send("--from", sender.session_id)).toMatchObject({ state: "ACKED", reply: "echo" });
});

test("the reply is the chunks after the last tool call, without narration or a banner", async () => {
  const steps = [{ print: "An update is available" }, { say: "Let me look." }, { tool: "read" }, { say: "al" }];
  const agent = acpAgent(prompting(...steps, { say: "l well\n<BIND>" }, { tool: "tidy up" }));
  expect(await agent.send()).toMatchObject({ state: "ACKED", reply: "all well" });
});

test("a bind line in a message of its own stays a whole line", async () => {
  const agent = acpAgent(prompting({ say: "done", messageId: "1" }, { say: "<BIND>", messageId: "2" }));
  expect(await agent.send()).toMatchObject({ state: "ACKED", reply: "done" });
});

test("messages replayed by loading a session are no part of the reply", async () => {
  const agent = acpAgent({ "session/load": [{ say: "an old answer" }], ...prompting(REPLY) });
  expect(await agent.sendToBound("s-old")).toMatchObject({ state: "ACKED", reply: "done" });
});

test.for(["max_tokens", "cancelled", "unheard_of"])("a turn that stops with %s parks", async (stopReason) => {
  const agent = acpAgent(prompting(REPLY, { answer: { result: { stopReason } } }));
  expect(await agent.send()).toMatchObject({ ...PARKED, why: expect.stringContaining(stopReason) });
});

test("an agent that dies after the prompt is not launched again", async () => {
  const agent = acpAgent(prompting({ exit: 9 }));
  const sent = await agent.send();
  expect(sent).toMatchObject({ ...PARKED, failure_class: "UNKNOWN", why: expect.stringContaining("exit code 9") });
  expect(agent.pids()).toHaveLength(1);
});

test("an agent that dies before the prompt is launched again, within the budget", async () => {
  const agent = acpAgent({ "session/new": [{ exit: 9 }] });
  expect(await agent.send()).toMatchObject({ ...PARKED, failure_class: "ADAPTER_UNAVAILABLE" });
  expect(agent.pids()).toHaveLength(2);
});

test.for([
  [-32603, "SESSION_LOST"],
  [-32601, "SESSION_LOST"],
  [-32000, "CREDENTIAL_UNAVAILABLE"],
] as const)("error %i on loading a session parks as %s, with no new session", async ([code, failure_class]) => {
  const agent = acpAgent({ "session/load": [fails(code)] });
  expect(await agent.sendToBound("s-old")).toMatchObject({ ...PARKED, failure_class });
  expect(agent.received().map(({ method }) => method)).toEqual(["initialize", "session/load"]);
});

test("an agent that cannot switch to the model asked for is not sent the message", async () => {
  const agent = acpAgent({ "session/set_model": [fails(-32601)] });
  expect(await agent.send("--model", "large")).toMatchObject(PARKED);
  expect(agent.received().map(({ method }) => method)).not.toContain("session/prompt");
});

test("an agent that stays after its turn, and ignores TERM, neither delays the reply nor is left running", async () => {
  const agent = acpAgent(prompting({ linger: true, ignoreTerm: true }, REPLY));
  expect(await agent.send()).toMatchObject({ state: "ACKED" });
  await expect.poll(agent.isRunning).toBe(false);
});

test.for([
  ["write", ["id-allow_once", "id-reject_once", "id-reject_once"]],
  ["inherit", ["id-reject_once", "id-reject_once", "id-reject_once"]],
] as const)("under %s, an edit inside, an edit outside and a command get %j", async ([access, answers]) => {
  const edit = (path: string) => ({ ask: { kind: "edit", locations: [{ path }] } });
  const agent = acpAgent(prompting(edit("..inside"), edit("../outside"), { ask: { kind: "execute" } }, REPLY));
  expect(await agent.send("--access", access)).toMatchObject({ state: "ACKED" });
  expect(agent.received().flatMap(({ result }) => result?.outcome.optionId ?? [])).toEqual(answers);
});

test("read is refused for an agent that cannot be held to it", async () => {
  const agent = acpAgent(prompting(REPLY));
  expect(await agent.send("--access", "read")).toMatchObject({ exitCode: 2 });
  expect(agent.pids()).toEqual([]);
});

test("read is refused for a preset on another machine", async () => {
  const gemini = acpAgent(prompting(REPLY), "gemini", { cwd: "/srv/project" });
  expect(await gemini.send("--access", "read")).toMatchObject({ exitCode: 2 });
  expect(await gemini.send()).toMatchObject({ state: "ACKED", access: "inherit" });
  expect(gemini.received()[1].params.cwd).toBe("/srv/project");
});

test("cancel stops an agent that ignores TERM", async () => {
  const agent = acpAgent(prompting({ ignoreTerm: true }, { ask: { kind: "other" } }, { hang: true }));
  const sending = agent.send("--request-id", "r1");
  await eventually(() => agent.received().some(({ result }) => result));
  await agent.q2c("cancel", "r1");
  expect([(await sending).state, agent.isRunning()]).toEqual(["CANCELLED", false]);
});

test("secrets in an error's data are redacted before it is escaped, on every way out", async () => {
  const data = {
    log: "failed\nsk-S3CR3TS3CR3T00\ntoken: S3CR3T\n\tcookie=S3CR3T api_key = S3CR3T",
    inner: JSON.stringify({ password: "S3CR3T" }),
    token: "S3CR3T",
  };
  const agent = acpAgent(prompting({ answer: { error: { code: -32603, message: "no", data } } }));
  const sent = await agent.send("--request-id", "sk-parser-review");
  expect(sent.why).toMatch(/REDACTED.*retry-delivery sk-parser-review$/);
  const traces = await Promise.all(
    ["json", "text", "jsonl", "mermaid", "otlp"].map((format) => agent.box.q2c("trace", "--format", format)),
  );
  const notice = readFileSync(handoffFile(agent.box, "sk-parser-review", "notice.json"), "utf8");
  expect([JSON.stringify(sent), notice, ...traces.map(({ stdout }) => stdout)].join()).not.toContain("S3CR3T");
});

test("recover names an adapter that has left the settings", async () => {
  const agent = acpAgent(prompting(REPLY));
  await agent.send("--no-wait", "--request-id", "queued");
  agent.box.config({ live: true });
  expect(await agent.q2c("recover")).toMatchObject({
    exitCode: 0,
    actions: [
      { request_id: "queued", action: "parked", why: expect.stringContaining('"mine" is no longer in config.json') },
    ],
  });
});

test.for(["cursor", "kiro"])(
  "the %s preset, which has never been run, says so and adds its documented argument",
  async (name) => {
    const agent = acpAgent(prompting(REPLY), name, {});
    expect(await agent.send()).toMatchObject({ state: "ACKED", access: "inherit" });
    expect(agent.box.lines("args")).toEqual(["acp"]);
    expect((await agent.q2c("adapters")).adapters.find((adapter) => adapter.name === name).verified).toMatch(
      /^never run/,
    );
  },
);
