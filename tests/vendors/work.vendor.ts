import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { AGENTS, codex } from "./support/agents";
import { test } from "./support/machine";
import { bindOf, obey } from "./support/mock-model";
import { opencodeConfig } from "./support/offline-home";

const SCHEMA = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  properties: {
    verdict: { enum: ["pass", "fail"] },
    note: { type: "string", maxLength: 80 },
    findings: { type: "array", items: { $ref: "#/$defs/finding" } },
  },
  required: ["verdict"],
  additionalProperties: false,
  $defs: {
    finding: {
      type: "object",
      properties: { file: { type: "string" }, line: { type: "integer" } },
      required: ["file"],
    },
  },
};
const VALUE = { verdict: "fail", findings: [{ file: "a.ts" }] };

/** What a model gives under each vendor's way of asking for JSON. */
function structured(call, value) {
  const q2c_bind = bindOf(call).split(" ")[1];
  if (call.tools.includes("StructuredOutput"))
    return { tool: { name: "StructuredOutput", args: { ...value, q2c_bind } } };
  if (!call.body.text?.format?.strict)
    return obey(call, `Here it is:\n\`\`\`json\n${JSON.stringify(value, null, 2)}\n\`\`\``);
  const findings = value.findings.map((finding) => ({ line: null, ...finding }));
  return { text: JSON.stringify({ note: null, ...value, findings, q2c_bind }) };
}

/** OpenAI refuses a strict schema with an optional property or an open object. */
function isStrict(node): boolean {
  if (typeof node !== "object" || node === null) return true;
  const isClosed =
    node.type !== "object" ||
    (node.additionalProperties === false && `${node.required}` === `${Object.keys(node.properties)}`);
  return isClosed && Object.values(node).every(isStrict);
}

describe.each(AGENTS)("$name", (agent) => {
  test("--schema gives bare JSON and its value, in a new session and a resumed one", async ({ machine }) => {
    machine.put("schema.json", SCHEMA);
    machine.model.answer = (call) => structured(call, VALUE);
    const first = await machine.send(agent.name, "review", "--schema", "schema.json");
    const second = await machine.send(first.request_id, "again", "--schema", "schema.json");
    for (const sent of [first, second])
      expect([sent.state, sent.data, JSON.parse(sent.reply)]).toEqual(["ACKED", VALUE, VALUE]);
    for (const { body, tools, prompt } of machine.model.calls) {
      if (agent.name === "codex") expect(isStrict(body.text.format.schema)).toBe(true);
      else if (agent.name === "claude") expect(tools).toContain("StructuredOutput");
      else expect(prompt).toContain(JSON.stringify(SCHEMA));
    }
  });

  test("a wrong shape parks as SCHEMA_MISMATCH", async ({ machine }) => {
    // Neither vendor that enforces schemas takes one whose root is a list.
    machine.put("schema.json", { type: "array", items: { type: "number" } });
    machine.model.play({ text: '[1, "two"]\n<B>' });
    expect(await machine.send(agent.name, "count", "--schema", "schema.json")).toMatchObject({
      exitCode: 1,
      reason_code: "SCHEMA_MISMATCH",
      why: expect.stringContaining("answer/1 must be number"),
    });
  });

  test("work has the commands, the files and this turn's usage, and nothing that the model only claims", async ({
    machine,
  }) => {
    const config = opencodeConfig(machine.model.url);
    config.provider.mock.models["mock-model"] = { cost: { input: 1, output: 1 } };
    machine.write(".config/opencode/opencode.json", config);
    const first = await machine.send(agent.name, "hello");
    const file = join(machine.project, "new.txt");
    const patch = codex.shell("apply_patch <<'END'\n*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch\nEND");
    machine.put("check.sh", "touch checked; exit 3");
    machine.model.play(
      { tool: agent.shell("sh check.sh sk-abcdefghijklmnop") },
      { tool: agent === codex ? patch : agent.writers(file)[0] },
      { text: "I ran `make` and changed b.txt.\n<B>", usage: { fresh: 20, cached: 100 } },
    );
    const sent = await machine.send(first.request_id, "fix it", "--access", "write", "--allow", "sh check.sh");
    const { work, provider_session_id } = await machine.attemptOf(sent);
    expect(work).toMatchObject({
      // Gemini CLI reports no exit status.
      commands: [{ command: "sh check.sh [REDACTED]", exit_code: agent.name === "gemini" ? null : 3 }],
      files: [file],
      denied: [],
      usage: { input_tokens: 140, output_tokens: 15, ...(agent.name !== "gemini" && { cached_input_tokens: 100 }) },
      resume: expect.stringMatching(`^cd ${machine.project} && ${agent.name} .*${provider_session_id}$`),
    });
    expect(work.cost_usd > 0).toBe(["claude", "opencode"].includes(agent.name));
    expect(existsSync(join(machine.project, "checked"))).toBe(true);
  });
});

// Codex's sandbox runs any command, and confines it.
test.for(AGENTS.filter((agent) => agent !== codex))(
  "--allow lets $name run nothing chained to the command",
  async (agent, { machine }) => {
    machine.put("check.sh", 'touch "ran-$1"');
    const breakOut = "node -e \"require('fs').writeFileSync('escaped','')\"";
    const lines = [
      `sh check.sh a; ${breakOut}`,
      `sh check.sh b && ${breakOut}`,
      `sh check.sh "$(${breakOut})"`,
      breakOut,
      "sh check.sh plain",
    ];
    machine.model.play(...lines.map((line) => ({ tool: agent.shell(line) })), { text: "done\n<B>" });
    const session = await machine.createSession(agent.name, "--access", "write", "--allow", "sh check.sh");
    expect(await machine.send(session, "test")).toMatchObject({ state: "ACKED", denied: expect.any(Array) });
    expect((await machine.shell("ls")).stdout).toBe("check.sh\nran-plain");
  },
);

test.for([
  ["codex", (body) => body.reasoning.effort, "--model", "gpt-5.5"],
  ["claude", (body) => body.output_config.effort],
  ["opencode", (body) => body.reasoning_effort],
  ["copilot", (body) => body.reasoning_effort],
])(
  "--effort reaches the model of %s, in a new session and a resumed one",
  async ([name, effortOf, ...flags], { machine }) => {
    const config = opencodeConfig(machine.model.url);
    config.provider.mock.models["mock-model"] = { reasoning: true };
    machine.write(".config/opencode/opencode.json", config);
    const first = await machine.send(name, "hello", "--effort", "high", ...flags);
    expect(await machine.send(first.request_id, "again", "--effort", "low")).toMatchObject({ state: "ACKED" });
    expect(machine.model.calls.map(({ body }) => effortOf(body))).toEqual(["high", "low"]);
  },
);

test("--effort for a model of opencode that has none is never sent", async ({ machine }) => {
  expect(await machine.send("opencode", "hello", "--effort", "high")).toMatchObject({
    exitCode: 1,
    why: expect.stringContaining("no reasoning effort"),
  });
  expect(machine.model.calls).toEqual([]);
});
