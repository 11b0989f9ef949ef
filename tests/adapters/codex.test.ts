import { expect, test } from "vitest";
import { replayAgent } from "./stand-ins";

const THREAD = "01a2d6d5-4690-7673-ae9c-d0ccba742641";
const OPENING = [{ type: "thread.started", thread_id: THREAD }, { type: "turn.started" }];
const COMPLETED = { type: "turn.completed", usage: { input_tokens: 1, output_tokens: 1 } };
const says = (text: string) => ({ type: "item.completed", item: { type: "agent_message", text } });
const GOOD_TURN = { frames: [...OPENING, says("done\n<BIND>"), COMPLETED] };
const refuses = (complaint: string) => ({ exitCode: 1, stderr: `Error: ${complaint}` });

test("narration and recovered errors are no part of the reply", async () => {
  const noise = [says("Let me look."), { type: "error", message: "Reconnecting... 1/5" }];
  const codex = replayAgent("codex", [{ frames: [...OPENING, ...noise, says("short\n<BIND>"), COMPLETED] }]);
  expect(await codex.send()).toMatchObject({ state: "ACKED", reply: "short" });
});

test("a good message in a turn that never completes is not a reply", async () => {
  const codex = replayAgent("codex", [{ frames: [...OPENING, says("done\n<BIND>")] }]);
  expect(await codex.send()).toMatchObject({ state: "DELIVERY_FAILED", reason_code: "NO_TERMINAL_EVENT" });
  expect(codex.launches()).toHaveLength(1);
});

test.for([
  ["unexpected status 401 Unauthorized: no", "CREDENTIAL_UNAVAILABLE"],
  ["exceeded retry limit, last status: 429 Too Many Requests", "UPSTREAM_UNAVAILABLE"],
  ["You've hit your usage limit.", "UPSTREAM_UNAVAILABLE"],
  ["We’re currently experiencing high demand", "UPSTREAM_UNAVAILABLE"],
  ["unexpected status 400: bad tool, url: http://127.0.0.1:401/v1", "UNKNOWN"],
])("a turn that fails with %j parks as %s after one launch", async ([message, failure_class]) => {
  const codex = replayAgent("codex", [
    { frames: [...OPENING, { type: "turn.failed", error: { message } }], exitCode: 1 },
  ]);
  expect(await codex.send()).toMatchObject({ failure_class, why: expect.stringContaining(message) });
  expect(codex.launches()).toHaveLength(1);
});

test("a thread with another writer is reached through the daemon, once its turn is over", async () => {
  const turns = [refuses("thread already has an active writer"), refuses("remote thread already has an active turn")];
  const codex = replayAgent("codex", [...turns, GOOD_TURN]);
  expect(await codex.sendToBound(THREAD)).toMatchObject({ state: "ACKED" });
  expect(codex.launches().map(({ args }) => args.includes("--remote"))).toEqual([false, true, true]);
});

test("a read handoff waits for the other writer instead of taking the daemon's access", async () => {
  const codex = replayAgent("codex", [refuses("thread already has an active writer"), GOOD_TURN]);
  expect(await codex.sendToBound(THREAD, "--access", "read")).toMatchObject({ state: "ACKED" });
  expect(codex.launches()[1].args).toContain("read-only");
  expect(codex.launches()[1].args).not.toContain("--remote");
});

test("words of refusal from a turn that had started do not cause another launch", async () => {
  const codex = replayAgent("codex", [{ ...refuses("thread already has an active writer"), frames: OPENING }]);
  expect(await codex.sendToBound(THREAD)).toMatchObject({ state: "DELIVERY_FAILED" });
  expect(codex.launches()).toHaveLength(1);
});

test("full access from sandbox_mode goes to a new thread, and never to someone else's", async () => {
  const codex = replayAgent("codex", [GOOD_TURN], { sandbox_mode: "danger-full-access" });
  expect(await codex.sendToBound(THREAD)).toMatchObject({ access: "inherit" });
  expect(await codex.send()).toMatchObject({ access: "inherit" });
  expect(codex.launches().map(({ args }) => args.includes("danger-full-access"))).toEqual([false, true]);
});

test("a thread name is refused as a provider id, since Codex would start a new thread", async () => {
  const created = await replayAgent("codex", []).q2c("sessions", "create", "--adapter", "codex", "--provider", "mine");
  expect(created).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("BAD_PROVIDER_ID") });
});
