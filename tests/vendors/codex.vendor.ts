import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { codex } from "./support/agents";
import { test } from "./support/machine";
import { codexConfig } from "./support/offline-home";
import { startThread } from "./support/window";

test("a cut stream parks the handoff as an upstream failure after one model call", async ({ machine }) => {
  machine.model.answer = () => ({ cut: true });
  const sent = await machine.send("codex", "hello");
  expect(sent).toMatchObject({ exitCode: 1, state: "DELIVERY_FAILED", failure_class: "UPSTREAM_UNAVAILABLE" });
  expect(sent.why).toContain("stream disconnected");
  expect(machine.model.calls).toHaveLength(1);
});

test("two threads made by hand exchange a handoff in exactly two model calls", async ({ machine }) => {
  const sender = await machine.createSession("codex", "--role", "sender", "--provider", await startThread(machine));
  const receiver = await machine.createSession("codex", "--provider", (await startThread(machine)).toUpperCase());
  machine.model.calls.length = 0;
  expect(await machine.send(receiver, "hello", "--from", sender)).toMatchObject({ state: "ACKED", access: "inherit" });
  expect(machine.model.calls).toHaveLength(2);
});

test("a bound thread keeps the access that its owner configured", async ({ machine }) => {
  machine.write(".codex/config.toml", `sandbox_mode = "workspace-write"\n${codexConfig(machine.model.url)}`);
  const thread = await startThread(machine);
  const file = join(machine.project, "written");
  machine.useTool("codex", codex.writers(file)[0]);
  const session = await machine.createSession("codex", "--provider", thread);
  expect(await machine.send(session, "write")).toMatchObject({ state: "ACKED", access: "inherit" });
  expect(existsSync(file)).toBe(true);
});

test("sandbox_mode sets the default access, and --access wins over it", async ({ machine }) => {
  machine.write(".q2c/config.json", { adapters: { codex: { sandbox_mode: "workspace-write" } } });
  const file = join(machine.project, "written");
  machine.useTool("codex", codex.writers(file)[0]);
  expect(await machine.send("codex", "write", "--access", "read")).toMatchObject({ state: "ACKED", access: "read" });
  expect(existsSync(file)).toBe(false);
  expect(await machine.send("codex", "write")).toMatchObject({ state: "ACKED", access: "write" });
  expect(existsSync(file)).toBe(true);
});

test("a broken Codex configuration parks the handoff as unavailable, in Codex's own words", async ({ machine }) => {
  machine.write(".codex/config.toml", "not toml");
  const sent = await machine.send("codex", "hello");
  expect(sent).toMatchObject({ exitCode: 1, failure_class: "ADAPTER_UNAVAILABLE" });
  expect(sent.why).toContain("config.toml");
});
