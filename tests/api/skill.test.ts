import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, sandbox, sha256 } from "../harness";

const SKILL = readFileSync(join(ROOT, "docs/SKILL.md"), "utf8");

test("init --skill updates the copy that q2c wrote, and prints the host's rule", async () => {
  const box = sandbox();
  const { path, rule } = (await box.q2c("init", "--skill", "codex")).json.skill;
  expect([path, rule]).toEqual([
    join(box.env.HOME, ".agents/skills/q2c/SKILL.md"),
    expect.stringContaining("prefix_rule"),
  ]);
  box.write(path, "an earlier version");
  box.write(join(path, "../.q2c-sha256"), sha256("an earlier version"));
  expect((await box.q2c("init", "--skill", "gemini")).json.skill).toEqual({ path, installed: true });
  expect([readFileSync(path, "utf8"), (await box.q2c("init", "--skill", "opencode")).json.skill.installed]).toEqual([
    SKILL,
    false,
  ]);
});

test.each([
  [SKILL, false],
  ["my own edits", true],
])("Codex never gets the skill twice, and an edited copy stays (%#)", async (content, stays) => {
  const box = sandbox();
  const former = box.write("../user/.codex/skills/q2c/SKILL.md", content);
  await box.q2c("init", "--skill", "codex");
  expect([existsSync(former), existsSync(join(box.env.HOME, ".agents/skills/q2c/SKILL.md"))]).toEqual([stays, !stays]);
});

test("the skill teaches only plain commands, which a sandbox's rule matches", () => {
  const commands = [...SKILL.matchAll(/^```sh\n(.*?)^```$/gms)].flatMap(([, block]) => block.trim().split("\n"));
  expect(commands.length).toBeGreaterThan(3);
  expect(commands.filter((line) => !/^q2c [^|<>$`;&#]+$/.test(line))).toEqual([]);
});
