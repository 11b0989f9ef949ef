import { expect, test } from "vitest";
import { replayAgent } from "./stand-ins";

const STARTED = { type: "command_lifecycle", command_uuid: "<MESSAGE>", state: "started" };
const result = (fields = {}) => ({
  type: "result",
  subtype: "success",
  is_error: false,
  session_id: "<SESSION>",
  user_message_uuid: "<MESSAGE>",
  result: "done\n<BIND>",
  ...fields,
});

test("a result that names another message is not the reply, even with the right bind line", async () => {
  const claude = replayAgent("claude", [{ frames: [STARTED, result({ user_message_uuid: "another" })] }]);
  expect(await claude.send()).toMatchObject({ state: "DELIVERY_FAILED", failure_class: "ATTRIBUTION_FAILED" });
  expect(claude.launches()).toHaveLength(1);
});

test("the result that names the message is the reply, among those of other turns", async () => {
  const other = result({ user_message_uuid: "another", result: "a background task ended" });
  const claude = replayAgent("claude", [{ frames: [other, STARTED, result(), other] }]);
  expect(await claude.send()).toMatchObject({ state: "ACKED", reply: "done" });
});

test("an older version that names no message is judged by the bind line", async () => {
  const claude = replayAgent("claude", [{ frames: [result({ user_message_uuid: undefined })] }]);
  expect(await claude.send()).toMatchObject({ state: "ACKED", reply: "done" });
});

test("a retry resumes the chosen session with the same text under a new message id", async () => {
  const limited = result({ is_error: true, api_error_status: 429, result: "API Error" });
  const claude = replayAgent("claude", [{ frames: [STARTED, limited], exitCode: 1 }, { frames: [STARTED, result()] }]);
  const sent = await claude.send();
  expect(sent).toMatchObject({ failure_class: "UPSTREAM_UNAVAILABLE" });
  expect(await claude.q2c("retry-delivery", sent.request_id)).toMatchObject({ state: "ACKED" });

  const [first, second] = claude.launches().map(({ args, stdin }) => ({ args, ...JSON.parse(stdin) }));
  expect(second.args[second.args.indexOf("--resume") + 1]).toBe(first.args[first.args.indexOf("--session-id") + 1]);
  expect(second.message).toEqual(first.message);
  expect(second.uuid).not.toBe(first.uuid);
});

test("an interrupted turn that exits 0 parks", async () => {
  const claude = replayAgent("claude", [{ frames: [STARTED, result({ is_error: true })] }]);
  expect(await claude.send()).toMatchObject({ exitCode: 1, state: "DELIVERY_FAILED" });
});

test("the agent keeps the caller's settings but not the marks of the caller's own session", async () => {
  const marks = ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_MESSAGING_TOKEN", "CODEX_THREAD_ID"];
  const claude = replayAgent("claude", [{ frames: [result()] }]);
  for (const name of [...marks, "CLAUDE_CODE_MAX_RETRIES"]) claude.env[name] = "1";
  await claude.send();
  const [{ env }] = claude.launches();
  expect(marks.filter((name) => name in env)).toEqual([]);
  expect(env.CLAUDE_CODE_MAX_RETRIES).toBe("1");
});

test("the end of a background task carries on the turn that started it, and no earlier one", async () => {
  const notification = (text) =>
    result({ user_message_uuid: undefined, origin: { kind: "task-notification" }, result: text });
  const claude = replayAgent("claude", [
    { frames: [notification(""), STARTED, result({ result: "A subagent is at work." }), notification("done\n<BIND>")] },
  ]);
  expect(await claude.send()).toMatchObject({ state: "ACKED", reply: "done" });
});

test("the work shows in every form of the trace, capped and redacted", async () => {
  const call = (id, name, input) => ({ type: "assistant", message: { content: [{ id, name, input }] } });
  const back = (tool_use_id, fields, more = {}) => ({
    type: "user",
    message: { content: [{ tool_use_id, ...fields }] },
    ...more,
  });
  const frames = [
    ...Array.from({ length: 60 }, (_, id) => [
      call(`${id}`, "Bash", { command: `make step${id} token=S3CR3T` }),
      back(`${id}`, { is_error: true, content: "Exit code 2" }),
    ]).flat(),
    call("w", "Write", {}),
    back("w", {}, { tool_use_result: { filePath: "/p/new.ts" } }),
    call("d", "WebFetch", { url: "https://example.test" }),
    { type: "system", subtype: "permission_denied", tool_use_id: "d" },
    result({ total_cost_usd: 0.25, usage: { input_tokens: 1, cache_read_input_tokens: 7, output_tokens: 2 } }),
  ];
  const claude = replayAgent("claude", [{ frames }]);
  expect((await claude.send()).denied).toEqual([{ tool: "WebFetch", detail: "https://example.test" }]);
  const { work } = (await claude.q2c("trace")).attempts[0];
  expect([work.commands.length, work.omitted, work.cost_usd]).toEqual([50, 10, 0.25]);
  for (const format of ["text", "mermaid", "otlp"]) {
    const { stdout } = await claude.box.q2c("trace", "--format", format);
    for (const part of [/make step59 token/, /exit 2/, /new\.ts/, /WebFetch/, /0\.25/])
      expect(stdout, format).toMatch(part);
    expect(stdout).not.toContain("S3CR3T");
  }
});
