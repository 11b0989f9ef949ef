import { join } from "node:path";
import { expect } from "vitest";
import { type Machine, test } from "./support/machine";
import { obey } from "./support/mock-model";
import { OLD_BIN } from "./support/offline-home";
import { openWindow } from "./support/window";

/** q2c waits for a thread that it cannot reach, but never longer than a turn may take. */
const IMPATIENT = { turn_timeout_s: 4 };

async function openWindowOnDaemon(machine: Machine) {
  expect(await machine.run("codex", ["app-server", "daemon", "start"])).toMatchObject({ exitCode: 0 });
  const window = await openWindow(machine);
  machine.model.calls.length = 0;
  return { window, session: await machine.createSession("codex", "--provider", window.thread) };
}

test("a handoff waits while the window's owner is in a turn, and then shows in that window", async ({ machine }) => {
  const { window, session } = await openWindowOnDaemon(machine);
  const { release } = machine.model.hold();
  await window.type("the owner is working");

  const waiting = await machine.send(session, "a handoff for the window", "--timeout", "3s");
  expect(waiting).toMatchObject({ exitCode: 1, pump: { status: "in_flight" } });
  expect(machine.model.calls).toHaveLength(1);

  release();
  expect(await machine.q2c("send", "--join", waiting.request_id)).toMatchObject({ state: "ACKED", reply: "pong" });
  expect(machine.model.calls).toHaveLength(2);
  await expect.poll(window.screen).toMatch(/the owner is working[\s\S]*a handoff for the window[\s\S]*pong/);
});

test("a read handoff is not run with the window's wider access, and says what to do", async ({ machine }) => {
  const { session } = await openWindowOnDaemon(machine);
  machine.write(".q2c/config.json", IMPATIENT);
  const sent = await machine.send(session, "hello", "--access", "read");
  expect(sent).toMatchObject({ exitCode: 1, state: "DELIVERY_FAILED" });
  expect(sent.why).toContain("--access inherit");
  expect(machine.model.calls).toEqual([]);
});

test("a window without the daemon parks the handoff with advice, and closing it lets a retry in", async ({
  machine,
}) => {
  const window = await openWindow(machine);
  machine.model.calls.length = 0;
  machine.write(".q2c/config.json", IMPATIENT);
  const sent = await machine.send(await machine.createSession("codex", "--provider", window.thread), "hello");
  expect(sent).toMatchObject({ exitCode: 1, state: "DELIVERY_FAILED" });
  expect(sent.why).toContain("codex app-server daemon start");
  expect(machine.model.calls).toEqual([]);

  await window.close();
  machine.write(".q2c/config.json", {});
  await expect.poll(machine.processes).toEqual([]);
  expect(await machine.q2c("retry-delivery", sent.request_id)).toMatchObject({ state: "ACKED", reply: "pong" });
});

test("the oldest Codex, which cannot reach a window, is refused with advice to upgrade", async ({ machine }) => {
  const { session } = await openWindowOnDaemon(machine);
  machine.env.Q2C_CODEX_CMD = join(OLD_BIN, "codex");
  expect(await machine.send(session, "hello")).toMatchObject({
    exitCode: 1,
    why: expect.stringContaining("upgrade Codex"),
  });
  expect(machine.model.calls).toEqual([]);
});

test("a detached send from the window's own session brings the reply into that window", async ({ machine }) => {
  const { window, session } = await openWindowOnDaemon(machine);
  machine.env.CODEX_THREAD_ID = window.thread;
  machine.model.answer = (call) => obey(call, `from ${call.agent}`);
  const sent = await machine.send("claude", "question", "--from", session, "--detach");
  expect([sent.ack_by, sent.warning]).toEqual(["agent", undefined]);
  await expect.poll(window.screen).toMatch(/from claude[\s\S]*from codex/);
  await expect.poll(async () => (await machine.q2c("trace")).state_now).toBe("ACKED");
});

test("without the daemon, such a send says at once that the reply will wait for --join", async ({ machine }) => {
  machine.env.CODEX_THREAD_ID = crypto.randomUUID();
  const session = await machine.createSession("codex", "--provider", machine.env.CODEX_THREAD_ID);
  const sent = await machine.send("claude", "question", "--from", session, "--detach");
  expect(sent).toMatchObject({ ack_by: "caller", warning: expect.stringContaining("--join") });
  expect(await machine.q2c("send", "--join", sent.request_id)).toMatchObject({ reply: "pong" });
});
