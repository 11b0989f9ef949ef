import { expect } from "vitest";
import { dependencies as pinned } from "./package.json";
import { test } from "./support/machine";

const VERSIONS = {
  codex: pinned["@openai/codex"],
  claude: pinned["@anthropic-ai/claude-code"],
  gemini: pinned["@google/gemini-cli"],
  opencode: pinned["opencode-ai"],
};

test("doctor finds all four with their versions and logins, and calls no model", async ({ machine }) => {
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
