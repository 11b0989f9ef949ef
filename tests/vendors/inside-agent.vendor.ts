import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { claude, codex } from "./support/agents";
import { test } from "./support/machine";
import { obey } from "./support/mock-model";
import { startThread } from "./support/window";

const ASK_CODEX = "q2c send --to codex --payload question --request-id inner --reply";

test("Claude Code runs q2c through a tool call and gets Codex's reply", async ({ machine }) => {
  machine.model.answer = (call) => {
    if (call.agent === "codex") return obey(call, "forty-two");
    return call.toolResult === undefined ? { tool: claude.shell(ASK_CODEX) } : { text: `Codex: ${call.toolResult}` };
  };
  const { stdout } = await machine.run("claude", ["-p", "--allowedTools", "Bash(q2c *)"], "ask Codex");
  expect(stdout).toBe("Codex: forty-two");
  expect(machine.model.calls.map(({ agent }) => agent)).toEqual(["claude", "codex", "claude"]);
  expect((await machine.q2c("inspect", "inner")).record.state).toBe("ACKED");
});

test("a Claude Code that names its own session as the sender is not resumed for the result leg", async ({
  machine,
}) => {
  const id = crypto.randomUUID();
  const self = await machine.createSession("claude", "--provider", id);
  machine.useTool("claude", claude.shell(`${ASK_CODEX} --from ${self}`));
  await machine.run("claude", ["-p", "--session-id", id, "--allowedTools", "Bash(q2c *)"], "ask Codex");
  expect(machine.model.calls).toMatchObject([{ agent: "claude" }, { agent: "codex" }, { toolResult: "pong" }]);
});

test("an agent that q2c started hands off in turn, but not to itself", async ({ machine }) => {
  claude.permitEverything(machine);
  machine.useTool("claude", claude.shell(`${ASK_CODEX}; q2c send --to "$Q2C_SESSION" --payload again`));
  const outer = await machine.send("claude", "ask Codex", "--access", "inherit");
  expect(outer).toMatchObject({ state: "ACKED" });
  expect(machine.model.calls.at(-1).toolResult).toMatch(/pong[\s\S]*HANDOFF_LOOP/);
  expect(JSON.stringify(await machine.q2c("inspect", "inner"))).toContain(`"parent_request_id":"${outer.request_id}"`);
});

test("in Codex's sandbox q2c launches nothing and prints a rule, which then lets it out", async ({ machine }) => {
  machine.useTool("codex", codex.shell("q2c send --to claude --payload question --reply"));
  await startThread(machine, "--sandbox", "workspace-write");
  expect(machine.model.calls.map(({ agent }) => agent)).toEqual(["codex", "codex"]);
  const refusal = machine.model.calls[1].toolResult;
  expect(refusal).toContain(join(machine.home, ".codex/rules/q2c.rules"));
  expect(existsSync(join(machine.home, ".codex/rules/q2c.rules"))).toBe(false);

  machine.write(".codex/rules/q2c.rules", /prefix_rule\(.*?\)/.exec(refusal)[0]);
  machine.model.calls.length = 0;
  await startThread(machine, "--sandbox", "workspace-write");
  expect(machine.model.calls.map(({ agent }) => agent)).toEqual(["codex", "claude", "codex"]);
  expect(machine.model.calls[2].toolResult).toMatch(/^pong$/m);
});

test("a Codex held to read cannot use that rule to start an agent that writes", async ({ machine }) => {
  machine.write(".codex/rules/q2c.rules", "prefix_rule(pattern=['q2c'], decision='allow')");
  machine.useTool("codex", codex.shell("q2c send --to claude --access write --payload question"));
  expect(await machine.send("codex", "ask Claude Code")).toMatchObject({ state: "ACKED", access: "read" });
  expect(machine.model.calls.map(({ agent }) => agent)).toEqual(["codex", "codex"]);
  expect(machine.model.calls[1].toolResult).toContain("READ_ONLY_CALLER");
});

test.for([
  ["codex", "exec", "--skip-git-repo-check", "-"],
  ["claude", "-p"],
  ["gemini", "-p", "go"],
  ["opencode", "run"],
])("%s offers its model the skill that init installs", async ([name, ...args], { machine }) => {
  expect(await machine.q2c("init", "--skill", name)).toMatchObject({ exitCode: 0 });
  await machine.run(name, args, "hello");
  expect(JSON.stringify(machine.model.calls[0].body).match(/- q2c: |<name>q2c<\/name>/g)).toHaveLength(1);
});
