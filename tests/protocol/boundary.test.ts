import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cleanEvent } from "../../src/handoff/events";
import { FORBIDDEN_VALUES } from "../../src/protocol/boundary";
import * as enums from "../../src/protocol/enums";
import { ROOT, sandbox } from "../harness";

test("no enum holds a task outcome", () => {
  expect(
    Object.values(enums)
      .flat()
      .filter((value) => FORBIDDEN_VALUES.includes(value)),
  ).toEqual([]);
});

test.each(["task_completed", "ready_to_release", "acceptance", "grade", "release_ready"])(
  "the trace writer refuses the key %s",
  (key) => {
    expect(() => cleanEvent({ ev: "x", inner: { [key]: true } })).toThrow(
      expect.objectContaining({ code: "FORBIDDEN_EVENT_KEY" }),
    );
  },
);

test("the verbs are the thirteen, and the help has no word of outcomes", async () => {
  const { stdout } = await sandbox().q2c("--help");
  const verbs = [...stdout.split("Examples:")[0].matchAll(/^ {2}([a-z][\w-]+)/gm)].map(([, verb]) => verb);
  expect(verbs.sort().join(" ")).toBe(
    "adapters cancel doctor expire init inspect list recover retry-delivery send sessions trace version",
  );
  expect(stdout).not.toMatch(/approve|gate|release|close|waive|schedule|complete-task|grade/i);
});

test("only adapters, and the examples in the help, name a vendor", () => {
  const files = readdirSync(join(ROOT, "src"), { recursive: true })
    .map(String)
    .filter((name) => name.endsWith(".ts") && !name.startsWith("adapters"));
  expect(
    files.filter((name) => /codex|claude|qoder|gemini|opencode/i.test(readFileSync(join(ROOT, "src", name), "utf8"))),
  ).toEqual(["cli/verbs.ts"]);
});
