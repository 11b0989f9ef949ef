import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect } from "vitest";
import { AGENTS, codex } from "./support/agents";
import { test } from "./support/machine";
import { obey } from "./support/mock-model";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const COMMIT = "git add .; git -c user.name=t -c user.email=t@example.test commit -qm one";

/** The model opens each path that `pattern` finds in its message, and then answers. Returns what it was shown. */
function readPaths(machine, agent, pattern: RegExp) {
  const results = [];
  let paths: string[];
  machine.model.answer = (call) => {
    paths ??= [...call.prompt.matchAll(pattern)].map(([, path]) => path);
    if (call.toolResult !== undefined) results.push(call.toolResult);
    return paths.length > 0 ? { tool: agent.reader(paths.shift()) } : obey(call);
  };
  return results;
}

describe.each(AGENTS)("$name", (agent) => {
  test("gets a piped diff with a Latin-1 byte in its message, and a picture as an image", async ({ machine }) => {
    machine.put("shot.png", Buffer.from(PNG, "base64"));
    const { stdout } = await machine.shell(
      `printf '+caf\\351 au lait\\n' | q2c send --to ${agent.name} --attach shot.png --reply "Review this"`,
    );
    expect(stdout).toBe("pong");
    const [{ prompt, images }] = machine.model.calls;
    expect(prompt).toMatch(/Review this[\s\S]*\+caf. au lait/);
    expect(images).toEqual([expect.stringContaining(PNG.slice(0, 20))]);
  });

  test("can read the diff of the commit that examples/ci-review.sh sends", async ({ machine }) => {
    machine.put("a.txt", "the committed line\n");
    const results = readPaths(machine, agent, /can be read from: (.+)/g);
    const example = fileURLToPath(new URL("../../examples/ci-review.sh", import.meta.url));
    expect(await machine.shell(`git init -q; ${COMMIT}; REVIEWER=${agent.name} sh ${example} true`)).toMatchObject({
      stdout: "pong",
    });
    expect(results).toEqual([expect.stringContaining("+the committed line")]);
  });

  test.for(["read", "write"])("can read artifacts outside its workspace under %s", async (access, { machine }) => {
    await machine.shell("git init -q; mkdir pkg");
    const files = [machine.put("change.diff", "the diff's text"), machine.put("odd/a(1)[x].txt", "the odd file")];
    const results = readPaths(
      machine,
      { reader: (path) => (agent === codex ? codex.shell(`cat '${path}'`) : agent.reader(path)) },
      /^Artifact: \w+=(.+)@/gm,
    );
    const flags = files.flatMap((file) => ["--artifact", `diff=${file}`]);
    expect(await machine.send(agent.name, "review", "--workspace", "pkg", "--access", access, ...flags)).toMatchObject({
      state: "ACKED",
    });
    expect(results).toEqual([expect.stringContaining("the diff's text"), expect.stringContaining("the odd file")]);
  });

  test("remembers when its label is used again from a subfolder", async ({ machine }) => {
    const { stdout } =
      await machine.shell(`git init -q; mkdir sub; q2c sessions create --adapter ${agent.name} --label reviewer >/dev/null
      q2c send --to reviewer "the word is marmalade" >/dev/null; cd sub; q2c send --to reviewer "which word?"`);
    expect(JSON.parse(stdout)).toMatchObject({ state: "ACKED", workspace: machine.project });
    expect(machine.model.calls[1].history).toContain("marmalade");
  });

  test("runs a resumed turn in an explicit --workspace, or refuses it", async ({ machine }) => {
    await machine.shell("git init -q; mkdir a b");
    const first = await machine.send(agent.name, "hello", "--workspace", "a", "--access", "write", "--allow", "touch");
    machine.useTool(agent.name, agent.shell("touch here"));
    const moved = await machine.send(first.request_id, "write", "--workspace", "b");
    const written = (await machine.shell("find a b -type f")).stdout;
    if (["codex", "claude", "copilot"].includes(agent.name))
      expect([moved.state, written]).toEqual(["ACKED", "b/here"]);
    else
      expect([moved.exitCode, moved.stderr, written]).toEqual([
        2,
        expect.stringContaining("WORKSPACE_NOT_ALLOWED"),
        "",
      ]);
  });
});

test.for(AGENTS.filter(({ name }) => ["gemini", "qwen"].includes(name)))(
  "$name can read an artifact that git ignores",
  async (agent, { machine }) => {
    await machine.shell("git init -q; echo '*.log' >.gitignore; echo 'the failing test' >test.log");
    const results = readPaths(machine, agent, /read its copy: (.+)/g);
    await machine.send(agent.name, "why?", "--artifact", "log=test.log");
    expect(results).toEqual([expect.stringContaining("the failing test")]);
  },
);

test("a Codex label that writes in one project is refused from another", async ({ machine }) => {
  machine.useTool("codex", codex.shell("touch edited"));
  const { stderr } = await machine.shell(`git init -q a; git init -q b; cd a
    q2c sessions create --adapter codex --label fixer --access write; q2c send --to fixer fix; rm edited
    cd ../b; q2c send --to fixer fix`);
  expect(stderr).toMatch(/WRONG_PROJECT.*project\/a/);
  expect(["a", "b"].filter((name) => existsSync(join(machine.project, name, "edited")))).toEqual([]);
});

test("a repeated --to asks both, and --context gives one the other's answer", async ({ machine }) => {
  machine.model.answer = (call) => obey(call, `from ${call.agent}`);
  const ask = "q2c send --to codex --to claude --idem both --reply 'Is it safe?'";
  const { stdout } = await machine.shell(
    `${ask}; ${ask} >/dev/null; q2c send --to gemini --context both/codex --reply Agree?`,
  );
  for (const part of ["== codex\nfrom codex", "== claude\nfrom claude", "from gemini"]) expect(stdout).toContain(part);
  expect(machine.model.calls).toHaveLength(3);
  expect(machine.model.calls[2].prompt).toMatch(/Agree\?[\s\S]*Is it safe\?[\s\S]*from codex/);
});
