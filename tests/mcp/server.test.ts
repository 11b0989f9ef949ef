import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { BIN, eventually, SLOW_AGENT, sandbox } from "../harness";

async function connect(box, env = {}) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [BIN, "--mcp"],
      cwd: box.work,
      env: { ...box.env, ...env },
    }),
  );
  onTestFinished(() => client.close());
  const call = async (name, args, options?, _meta?) => {
    const { structuredContent, isError, content } = await client.callTool({ name, arguments: args, _meta }, options);
    return { ...structuredContent, isError, text: content[0].text };
  };
  return { client, call };
}

function withAgent(code?) {
  const box = sandbox();
  box.agent(code);
  return box;
}

const ASK = { to: "qoder", payload: "work" };

test("there are five tools, which name the installed agents and say truly whether they only read", async () => {
  const { tools } = await (await connect(withAgent())).client.listTools();
  expect(Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]))).toEqual({
    send: false,
    join: false,
    list: true,
    trace: true,
    cancel: false,
  });
  expect(tools[0].description).toContain("(qoder)");
  expect(tools[0].inputSchema.required).toEqual(["to", "payload"]);
});

test("the reply is in the text and in the structure, and list and trace show the handoff", async () => {
  const box = withAgent("reply(text.includes('the log') ? '{\"ok\":true}' : 'no material')");
  const { call } = await connect(box);
  const sent = await call("send", { ...ASK, material: "the log", schema: { type: "object" } });
  expect(sent).toMatchObject({
    isError: false,
    state: "ACKED",
    data: { ok: true },
    text: expect.stringMatching(/\n\n\{"ok":true\}$/),
  });
  expect((await call("list", {})).rows).toMatchObject([{ request_id: sent.request_id, subject: "work" }]);
  expect(await call("trace", {})).toMatchObject({ request_id: sent.request_id, state_now: "ACKED" });
});

test("a repeat without a key joins the running handoff, and is new only once the reply has been collected", async () => {
  const box = withAgent(SLOW_AGENT);
  const { call } = await connect(box);
  const [first, twin] = await Promise.all([1, 2].map(() => call("send", { ...ASK, timeout: "0.5s" })));
  expect([first.isError, first.next, twin.request_id]).toEqual([
    false,
    expect.stringContaining(first.request_id),
    first.request_id,
  ]);
  box.mark("go");
  await eventually(async () => (await box.record(first.request_id)).state === "RESPONDED");
  expect(await call("send", ASK)).toMatchObject({ request_id: first.request_id, reply: "done" });
  expect(box.launches()).toHaveLength(1);
  expect((await call("send", ASK)).status).toBe("created");
});

test("a call reports progress, a host's cancellation ends only the wait, and the cancel tool stops the turn", async () => {
  const box = withAgent(SLOW_AGENT);
  const { call } = await connect(box);
  const host = new AbortController();
  const onprogress = ({ message }) => host.abort(message);
  await expect(call("send", { ...ASK, requestId: "r1" }, { signal: host.signal, onprogress })).rejects.toThrow(
    "r1 STARTED",
  );
  expect(await box.record("r1")).toMatchObject({ state: "STARTED", liveness: "alive" });
  expect(await call("cancel", { id: "r1" })).toMatchObject({ status: "cancelled", inflight_cancelled: true });
  expect(await call("join", { id: "r1" })).toMatchObject({ isError: true, state: "CANCELLED" });
});

test("the server ends with its host, and both legs carry on without it", async () => {
  const box = withAgent(SLOW_AGENT);
  await box.session("qoder", "author");
  const { client, call } = await connect(box);
  const calling = call("send", { ...ASK, from: "author", requestId: "r1" }).catch(() => {});
  await box.marked("started");
  await client.close();
  await calling;
  box.mark("go");
  await eventually(async () => (await box.record("r1")).state === "ACKED" && box.processes().length === 0);
  expect(box.launches()).toHaveLength(2);
});

test("a long reply comes in pages that add up to it, each within the strictest host's limit", async () => {
  const reply = '"🦀\\\n界'.repeat(12_000);
  const box = withAgent(`reply(${JSON.stringify(reply)})`);
  const { call } = await connect(box);
  const pages = [await call("send", ASK)];
  while (pages.at(-1).next_offset)
    pages.push(await call("join", { id: pages[0].request_id, offset: pages.at(-1).next_offset }));
  expect(pages.map((page) => page.reply).join("")).toBe(reply);
  expect(
    pages.filter(({ text, ...page }) => !page.reply.isWellFormed() || Buffer.byteLength(JSON.stringify(page)) > 10_000),
  ).toEqual([]);
});

test("a call can widen neither Q2C_LIVE nor the path policy", async () => {
  const box = withAgent();
  const { call } = await connect(box, { Q2C_LIVE: "" });
  const free = { to: "inproc", payload: "x" };
  expect(await call("send", ASK)).toMatchObject({ isError: true, code: "LIVE_NOT_AUTHORIZED" });
  expect((await call("send", { ...free, workspace: "/" })).code).toBe("WORKSPACE_NOT_ALLOWED");
  expect((await call("send", { ...free, attach: [box.write("../user/.ssh/key", "")] })).code).toBe(
    "REF_IS_CREDENTIAL_PATH",
  );
  for (const extra of [{ env: { Q2C_LIVE: "1" } }, { live: true }, { home: join(box.root, "other") }])
    expect(await call("send", { ...ASK, ...extra })).toMatchObject({
      isError: true,
      text: expect.stringContaining("additional properties"),
    });
  expect([box.launches(), (await call("list", {})).rows]).toEqual([[], []]);
});

test("a host that names its session in the call is known as the caller", async () => {
  const box = withAgent();
  const threadId = "01a2d6d5-4690-7673-ae9c-d0ccba742641";
  await box.session("codex", "me", "--provider", threadId);
  const { call } = await connect(box);
  expect((await call("send", { to: "me", payload: "x" }, undefined, { threadId })).code).toBe("HANDOFF_LOOP");
});
