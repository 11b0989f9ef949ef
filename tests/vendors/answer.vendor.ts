// What real turns do beside answering: they narrate, call tools, sign off, hit the output limit and compact.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { AGENTS, claude, copilot, gemini, opencode } from "./support/agents";
import { test } from "./support/machine";
import { bindOf, obey } from "./support/mock-model";
import { codexConfig, GEMINI_SETTINGS, opencodeConfig } from "./support/offline-home";

// Gemini CLI stops a model that repeats itself.
const REVIEW = Array.from(
  { length: 22 },
  (_, index) => `Line ${index * 37} drops token ${(index * 7919).toString(36)} again.`,
).join(" ");
const answered = (reply) => ({ exitCode: 0, state: "ACKED", reply });

describe.each(AGENTS)("$name", (agent) => {
  test("a review between two tool calls is kept, and the narration is not", async ({ machine }) => {
    const tool = agent.reader(machine.put("a.txt", "a"));
    machine.model.play({ text: "Let me look.", tool }, { text: REVIEW, tool }, { text: "See above.\n<B>" });
    expect(await machine.send(agent.name, "review")).toMatchObject(answered(`${REVIEW}\n\nSee above.`));
  });

  test("an answer before a last tool call is the reply, and the sign-off is not", async ({ machine }) => {
    const tool = agent.reader(machine.put("a.txt", "a"));
    machine.model.play({ text: "The answer.\n<B>", tool }, { text: "That is all." });
    expect(await machine.send(agent.name, "review")).toMatchObject(answered("The answer."));
  });

  test("an answer followed by the bind line alone is the reply", async ({ machine }) => {
    machine.model.play({ text: "The answer.", tool: agent.reader(machine.put("a.txt", "a")) }, { text: "<B>" });
    expect(await machine.send(agent.name, "review")).toMatchObject(answered("The answer."));
  });

  test("a refused tool call is reported, and what was said before it is not glued to the answer", async ({
    machine,
  }) => {
    const file = join(machine.project, "written");
    const tool = agent.name === "codex" ? agent.writers(file)[1] : agent.writers(file)[0];
    machine.model.play({ text: "I will write it.", tool }, { text: "The answer.\n<B>" });
    expect(await machine.send(agent.name, "review")).toMatchObject({
      ...answered("The answer."),
      denied: [{ tool: expect.any(String) }],
      warning: expect.stringContaining("refused"),
    });
    expect(existsSync(file)).toBe(false);
  });
});

test.for(["codex", "gemini", "opencode"])(
  "%s, which stops at the output limit, parks with the half kept",
  async (name, { machine }) => {
    machine.model.play({ text: "The first half", limit: true });
    const sent = await machine.send(name, "review");
    expect(sent).toMatchObject({ exitCode: 1, state: "DELIVERY_FAILED" });
    expect((await machine.run("q2c", ["inspect", "--reply", "--unverified"])).stdout).toBe("The first half");
  },
);

test.for(["claude", "copilot", "qwen"])(
  "%s's message that was cut at the output limit is joined to its continuation",
  async (name, { machine }) => {
    machine.model.play({ text: "The first ha", limit: true }, { text: "lf and the rest.\n<B>" });
    expect(await machine.send(name, "review")).toMatchObject(answered("The first half and the rest."));
  },
);

describe("Claude Code", () => {
  test.for(["No change needed.", "No change needed.\n<B>"])(
    "keeps the answer when a Stop hook draws %j",
    async (text, { machine }) => {
      const command = `grep -q '"stop_hook_active":true' || { echo 'Check your work.' >&2; exit 2; }`;
      machine.write(".claude/settings.json", { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
      machine.model.play({ text: "The answer.\n<B>" }, { text });
      expect(await machine.send("claude", "review")).toMatchObject(
        answered(text.includes("<B>") ? "The answer.\n\nNo change needed." : "The answer."),
      );
      expect(machine.model.calls).toHaveLength(2);
    },
  );

  const SUBAGENT = {
    name: "Agent",
    args: { description: "look", prompt: "SUBTASK", subagent_type: "general-purpose" },
  };

  test.for(["A subagent is at work.", "A subagent is at work.\n<B>"])(
    "has the answer that comes after %j",
    async (early, { machine }) => {
      machine.model.answer = (call) => {
        const bind = bindOf(call);
        if (!bind) return { text: `The subagent's own words. ${REVIEW}` };
        if (call.history.includes("own words")) return obey(call, "The answer.");
        const text = early.replace("<B>", bind);
        return call.toolResult === undefined ? { text, tool: SUBAGENT } : { text };
      };
      const sent = await machine.send("claude", "review", "--access", "write");
      expect(sent).toMatchObject(answered(expect.stringMatching(/The answer\.$/)));
      expect(sent.reply).not.toContain("own words");
    },
  );

  test("answers in a session whose last turn died with a subagent running", async ({ machine }) => {
    const id = crypto.randomUUID();
    machine.model.answer = (call) => {
      if (call.prompt.includes("SUBTASK") || call.history.includes("SUBTASK")) return new Promise(() => {});
      return call.toolResult === undefined ? { tool: SUBAGENT } : { text: "Started." };
    };
    const owner = machine.run(
      "claude",
      ["-p", "--session-id", id, "--output-format", "stream-json", "--verbose"],
      "go",
    );
    await expect.poll(() => machine.model.calls.length).toBeGreaterThan(2);
    await new Promise((resume) => setTimeout(resume, 500));
    owner.kill("SIGKILL");
    await owner;
    machine.model.answer = obey;
    expect(await machine.send(await machine.createSession("claude", "--provider", id), "hello")).toMatchObject(
      answered("pong"),
    );
  });

  test.for(["read", "write"])(
    "is shown the bind line again after a compaction under %s, by no system prompt",
    async (access, { machine }) => {
      const tool = claude.reader(machine.put("a.txt", "a"));
      const script = [{ tool }, { tool, usage: { fresh: 990_000 } }, { text: "A summary without the line." }];
      machine.model.answer = (call) =>
        script.shift() ?? { text: `The answer.\n${call.history.match(/^Q2C-BIND: \w+$/m)}` };
      expect(await machine.send("claude", "the original question", "--access", access)).toMatchObject(
        answered("The answer."),
      );
      const last = machine.model.calls.at(-1);
      expect(last.history).not.toContain("the original question");
      expect(JSON.stringify(last.body.system)).not.toContain("Q2C-BIND");
    },
  );

  test("counts cached input tokens", async ({ machine }) => {
    machine.model.play({ text: "ok\n<B>", usage: { fresh: 20, cached: 46_000 } });
    const { usage, work } = await machine.attemptOf(await machine.send("claude", "hello"));
    expect([usage.input_tokens, work.usage.cached_input_tokens]).toEqual([46_020, 46_000]);
  });
});

describe("Codex", () => {
  test.for([
    ["The answer.\n<B>", ""],
    ["The answer.\n<B>", "Done."],
    ["The answer.", "<B>"],
  ])("gives the answer from the messages %j and %j", async (text, { machine }) => {
    machine.model.play({ text });
    expect(await machine.send("codex", "review")).toMatchObject(answered("The answer."));
  });

  test("does not blame a notice on stderr for an empty answer", async ({ machine }) => {
    machine.model.play({ text: "" });
    const sent = await machine.send("codex", "review");
    expect(sent.why).toMatch(/^the agent ended its turn without an answer\. /);
    expect((await machine.attemptOf(sent)).stderr_tail).toBeUndefined();
  });

  test("shows that it is reconnecting in the wait, in inspect and in why", async ({ machine }) => {
    machine.write(
      ".codex/config.toml",
      codexConfig(machine.model.url).replace("stream_max_retries = 0", "stream_max_retries = 50"),
    );
    machine.model.play({ cut: true });
    const waited = await machine.send("codex", "review", "--expires", "7s", "--timeout", "4s");
    expect(waited.why).toContain("Reconnecting");
    expect((await machine.q2c("inspect")).record.activity).toContain("Reconnecting");
    expect(await machine.q2c("send", "--join", waited.request_id)).toMatchObject({
      state: "EXPIRED",
      failure_class: "UPSTREAM_UNAVAILABLE",
      why: expect.stringContaining("Reconnecting"),
    });
  });
});

test.for(["before", "after"])(
  "opencode's compaction %s the answer stays out of the reply",
  async (when, { machine }) => {
    const config = opencodeConfig(machine.model.url);
    config.provider.mock.models["mock-model"] = { limit: { context: 50_000, output: 1000 } };
    machine.write(".config/opencode/opencode.json", config);
    const usage = { fresh: 49_900 };
    let bind: string;
    machine.model.answer = (call) => {
      bind ??= bindOf(call);
      if (call.tools.length === 0) return { text: `A summary. ${REVIEW}${when === "after" ? `\n${bind}` : ""}` };
      if (machine.model.calls.length > 1)
        return { text: when === "after" ? "" : `The answer.\n${call.history.match(/^Q2C-BIND: \w+$/m)}` };
      return when === "after"
        ? { text: `The answer.\n${bind}`, usage }
        : { tool: opencode.reader(machine.put("a.txt", "a")), usage };
    };
    expect(await machine.send("opencode", "review")).toMatchObject(answered("The answer."));
    expect(machine.model.calls.filter(({ tools }) => tools.length === 0)).toHaveLength(1);
  },
);

test.for([gemini, opencode, copilot])(
  "$name's retry of a broken stream leaves the abandoned text out",
  async ({ name }, { machine }) => {
    machine.write(".gemini/settings.json", {
      ...GEMINI_SETTINGS,
      general: { ...GEMINI_SETTINGS.general, maxAttempts: 3 },
    });
    machine.model.play({ cut: true }, { text: "The answer.\n<B>" });
    expect(await machine.send(name, "review")).toMatchObject(answered("The answer."));
  },
);

test("Gemini CLI's narration before a tool that does not exist is not glued to the answer", async ({ machine }) => {
  machine.model.play({ text: "Let me try.", tool: { name: "no_such_tool", args: {} } }, { text: "The answer.\n<B>" });
  expect(await machine.send("gemini", "review")).toMatchObject(answered("The answer."));
});
