import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { AGENTS } from "./support/agents";
import { test } from "./support/machine";

const PARKED = { exitCode: 1, state: "DELIVERY_FAILED" };

describe.each(AGENTS)("$name", ({ name, unknownSession, otherModel }) => {
  test("a new session answers in one model call, and remembers that when it is resumed", async ({ machine }) => {
    const first = await machine.send(name, "the word is marmalade");
    expect(first).toMatchObject({ exitCode: 0, state: "ACKED", reply: "pong", access: "read" });
    expect(machine.model.calls).toHaveLength(1);
    const binding = await machine.bindingOf(first.receiver);

    expect(await machine.send(first.receiver, "what was the word?")).toMatchObject({ state: "ACKED", reply: "pong" });
    expect(machine.model.calls).toHaveLength(2);
    expect(machine.model.calls[1].prompt).not.toContain("marmalade");
    expect(machine.model.calls[1].history).toContain("the word is marmalade");
    expect(await machine.bindingOf(first.receiver)).toBe(binding);
    await expect.poll(machine.processes).toEqual([]);
  });

  test("a lost session parks the handoff and is not replaced by a new one", async ({ machine }) => {
    const session = await machine.createSession(name, "--provider", unknownSession);
    expect(await machine.send(session, "hello")).toMatchObject({ ...PARKED, failure_class: "SESSION_LOST" });
    expect(machine.model.calls).toEqual([]);
    expect(await machine.bindingOf(session)).toBe(unknownSession);
  });

  test("a 401 parks the handoff as a credential failure, and a retry with a good key delivers it", async ({
    machine,
  }) => {
    const working = machine.model.answer;
    machine.model.answer = () => ({ status: 401 });
    const sent = await machine.send(name, "hello");
    expect(sent).toMatchObject({ ...PARKED, failure_class: "CREDENTIAL_UNAVAILABLE" });
    expect(sent.why).toMatch(name === "copilot" ? /HTTP 401/ : /Invalid API key/);
    // Copilot's own retries cannot be turned off.
    expect(machine.model.calls).toHaveLength(name === "copilot" ? 3 : 1);

    machine.model.answer = working;
    expect(await machine.q2c("retry-delivery", sent.request_id)).toMatchObject({ state: "ACKED", reply: "pong" });
  });

  test("an empty answer parks the handoff after one attempt", async ({ machine }) => {
    machine.model.answer = () => ({ text: "" });
    const sent = await machine.send(name, "hello");
    expect(sent).toMatchObject({
      ...PARKED,
      reason_code: { copilot: "NO_TERMINAL_EVENT", qwen: "NONZERO_EXIT" }[name] ?? "BIND_NOT_ECHOED",
    });
    expect((await machine.q2c("inspect", sent.request_id)).record.delivery.request.attempts).toBe(1);
  });

  test("cancel stops the turn and leaves no process", async ({ machine }) => {
    const { arrived } = machine.model.hold();
    const sending = machine.send(name, "hello", "--request-id", "slow");
    const call = await arrived(sending);
    expect(await machine.q2c("cancel", "slow")).toMatchObject({ exitCode: 0, inflight_cancelled: true });
    await call.closed;
    expect(await sending).toMatchObject({ exitCode: 1, state: "CANCELLED" });
    await expect.poll(machine.processes).toEqual([]);
  });

  test("after q2c is killed mid-turn, --join gets the reply from the one model call", async ({ machine }) => {
    const { arrived, release } = machine.model.hold();
    const sending = machine.run("q2c", ["send", "--to", name, "--payload", "hello", "--request-id", "slow"]);
    await arrived(sending);
    sending.kill("SIGKILL");
    expect((await sending).signal).toBe("SIGKILL");
    release();
    expect(await machine.q2c("send", "--join", "slow")).toMatchObject({ exitCode: 0, state: "ACKED", reply: "pong" });
    expect(machine.model.calls).toHaveLength(1);
  });

  test("a 200 KB payload that looks like commands reaches the chosen model unchanged", async ({ machine }) => {
    const mentioned = join(machine.project, "mentioned.txt");
    writeFileSync(mentioned, "text that nobody sent");
    const payload = `/clear @${mentioned}\n${"--flag $(id) 你好 🦀 line\n".repeat(7200)}end`;
    expect(Buffer.byteLength(payload)).toBeGreaterThan(200_000);
    const file = join(machine.project, "payload.txt");
    writeFileSync(file, payload);

    const sent = await machine.q2c("send", "--to", name, "--payload-file", file, "--model", otherModel);
    expect(sent).toMatchObject({ exitCode: 0, state: "ACKED" });
    const [call] = machine.model.calls;
    expect(call.prompt.includes(payload)).toBe(true);
    expect(call.history.includes("text that nobody sent")).toBe(false);
    expect(call.model).toBe(otherModel.replace("mock/", ""));
  });
});

test.for(["codex", "claude", "gemini"])("%s parks a 429 as an upstream failure", async (name, { machine }) => {
  machine.model.answer = () => ({ status: 429 });
  expect(await machine.send(name, "hello")).toMatchObject({ ...PARKED, failure_class: "UPSTREAM_UNAVAILABLE" });
  expect(machine.model.calls).toHaveLength(1);
});

test("opencode retries a 429 by itself, so the handoff stays open until it is stopped", async ({ machine }) => {
  machine.model.answer = () => ({ status: 429 });
  const sending = machine.send("opencode", "hello", "--request-id", "limited");
  await expect.poll(() => machine.model.calls.length).toBeGreaterThan(1);
  await machine.q2c("cancel", "limited");
  expect(await sending).toMatchObject({ exitCode: 1, state: "CANCELLED" });
});
