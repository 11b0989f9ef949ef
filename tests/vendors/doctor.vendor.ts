import { expect } from "vitest";
import { dependencies as pinned } from "./package.json";
import { test } from "./support/machine";
import { obey } from "./support/mock-model";

const VERSIONS = {
  codex: pinned["@openai/codex"],
  claude: pinned["@anthropic-ai/claude-code"],
  gemini: pinned["@google/gemini-cli"],
  opencode: pinned["opencode-ai"],
  copilot: pinned["@github/copilot"],
  qwen: pinned["@qwen-code/qwen-code"],
};

test("doctor finds all six with their versions and logins, and calls no model", async ({ machine }) => {
  const found = (name: string, credential: string) => ({
    version: expect.stringContaining(VERSIONS[name]),
    credential,
  });
  expect(await machine.q2c("doctor")).toMatchObject({
    exitCode: 0,
    adapters: {
      codex: found("codex", "UNKNOWN"),
      claude: found("claude", "READY"),
      gemini: found("gemini", "READY"),
      opencode: found("opencode", "READY"),
      copilot: found("copilot", "UNKNOWN"),
      qwen: found("qwen", "UNKNOWN"),
    },
  });
  expect(machine.model.calls).toEqual([]);
});

test("adapters claims the versions that these tests run", async ({ machine }) => {
  const { adapters } = await machine.q2c("adapters");
  for (const [name, version] of Object.entries(VERSIONS)) {
    expect(adapters.find((adapter) => adapter.name === name).verified).toContain(version);
  }
});

test.for([
  ["claude", "ANTHROPIC_API_KEY"],
  ["gemini", "GEMINI_API_KEY"],
])("%s without a key parks the handoff as a credential failure", async ([name, key], { machine }) => {
  delete machine.env[key];
  expect(await machine.send(name, "hello")).toMatchObject({ exitCode: 1, failure_class: "CREDENTIAL_UNAVAILABLE" });
});

test("doctor --live makes a handoff and a follow-up to each installed agent, and fails with one that forgets", async ({
  machine,
}) => {
  machine.model.answer = (call) => obey(call, call.history.match(/harbour-\w+/)[0]);
  const { exitCode, live } = await machine.q2c("doctor", "--live");
  const turn = { state: "ACKED", gates: { exit: "passed", bind: "passed" }, seconds: expect.any(Number) };
  for (const name of Object.keys(VERSIONS)) expect(live[name], name).toMatchObject({ ok: true, turns: [turn, turn] });
  expect(live.claude.turns[1].cost_usd).toBeGreaterThan(0);
  // The stand-in for Qoder remembers nothing.
  expect([exitCode, live.qoder.ok, Object.keys(live).length]).toEqual([1, false, 7]);
  expect((await machine.shell("ls . ~/.q2c")).stdout).not.toContain("trial");
});
