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
