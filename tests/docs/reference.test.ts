import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { GATES } from "../../src/ack-gate/judge";
import { builtInKinds } from "../../src/adapters/registry";
import { settingsSchema } from "../../src/adapters/settings";
import { configSchema } from "../../src/config/schema";
import { FORBIDDEN_VALUES } from "../../src/protocol/boundary";
import { ARTIFACT_TYPES, FAILURE_CLASSES, MESSAGE_TYPES, STATES } from "../../src/protocol/enums";
import { envelopeSchema } from "../../src/protocol/envelope";
import { EXIT_CODES } from "../../src/protocol/errors";
import { TRANSITIONS } from "../../src/protocol/transitions";
import { ROOT, sandbox } from "../harness";

const read = (name) => readFileSync(join(ROOT, name), "utf8");
const section = (name, title) => read(name).split(`\n## ${title}\n`)[1]?.split("\n## ")[0] ?? "";
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const quoted = (text) => matches(text, /`([^`\n]+)`/g);
/** The cells of the table rows that start with code, with the backticks taken off the first. */
const rows = (text) =>
  matches(text, /^\| (`.*) \|$/gm)
    .map((row) => row.split("|").map((cell) => cell.trim()))
    .map(([name, ...rest]) => [quoted(name)[0], ...rest]);
const names = (text) => rows(text).map(([name]) => name);
const source = readdirSync(join(ROOT, "src"), { recursive: true })
  .map(String)
  .filter((name) => name.endsWith(".ts"))
  .map((name) => read(`src/${name}`))
  .join("\n");

describe("PROTOCOL.md equals the code", () => {
  const part = (title) => section("PROTOCOL.md", title);

  test("in its fields", () => {
    expect([...names(part("Envelope")), "message_type"]).toEqual(Object.keys(envelopeSchema.shape));
  });

  test("in its enums", () => {
    expect(quoted(part("Message types"))).toEqual(MESSAGE_TYPES);
    expect(quoted(part("Artifact types"))).toEqual(ARTIFACT_TYPES);
    expect(names(part("Failure classes"))).toEqual(FAILURE_CLASSES);
    expect(matches(part("Boundary"), /`([A-Z\d_]+)`/g)).toEqual(FORBIDDEN_VALUES);
    expect(names(part("States")).sort()).toEqual(STATES.toSorted());
  });

  test("in its transitions and gates", () => {
    expect(Object.fromEntries(rows(part("States")).map(([from, to]) => [from, quoted(to)]))).toEqual(TRANSITIONS);
    expect(rows(part("Gates")).map(([name, code]) => [name, ...quoted(code)])).toEqual(
      GATES.map(({ name, code }) => [name, code]),
    );
  });

  test("in its dispatched text", async () => {
    const box = sandbox();
    box.agent();
    await box.q2c("send", "--to", "qoder", "--payload", "<the payload>");
    const masked = (text) => text.replace(/[0-9a-f]{16}/g, "");
    expect(masked(part("Dispatched text"))).toContain(masked(box.launches()[0].text));
  });
});

describe("the reference has", () => {
  test("every command with exactly its flags", async () => {
    const box = sandbox();
    const help = async (verb) =>
      (await box.run([...verb.split(" ").filter(Boolean), "--help"])).stdout.split("Examples:")[0];
    const verbsOf = async (parent) =>
      matches(await help(parent), /^ {2}([a-z][\w-]+)/gm).map((verb) => `${parent} ${verb}`.trim());
    const flagsOf = async (verb) => matches(await help(verb), /^ {2}(?:-\w, )?(--[\w-]+)/gm).sort();
    const verbs = [...(await verbsOf("")), ...(await verbsOf("sessions"))].filter((verb) => verb !== "sessions");
    const documented = (title) => names(section("docs/commands.md", title)).filter((name) => name.startsWith("--"));
    expect(matches(read("docs/commands.md"), /^## `(.+)`$/gm).sort()).toEqual(verbs.sort());
    expect(documented("Every command").sort()).toEqual(await flagsOf(""));
    for (const verb of verbs)
      expect([...documented(`\`${verb}\``), "--format", "--help", "--home"].sort(), verb).toEqual(await flagsOf(verb));
  });

  test("every setting with its default, and every variable", () => {
    const settings = rows(section("docs/configuration.md", "Settings"));
    expect(settings.map(([name]) => name).sort()).toEqual(Object.keys(configSchema.shape).sort());
    expect(
      Object.fromEntries(
        settings.filter(([, value]) => value).map(([name, value]) => [name, JSON.parse(quoted(value)[0])]),
      ),
    ).toEqual(configSchema.parse({}));
    expect(new Set(names(section("docs/configuration.md", "Adapter settings")))).toEqual(
      new Set(builtInKinds().flatMap((kind) => Object.keys(settingsSchema(kind).shape))),
    );
    expect(quoted(read("docs/configuration.md"))).toEqual(
      expect.arrayContaining(matches(source, /\b(Q2C_[A-Z_]+)\b/g)),
    );
  });

  test("every error code with its exit code, and every reason code", () => {
    expect(
      Object.fromEntries(rows(section("docs/errors.md", "Error codes")).map(([code, exit]) => [code, Number(exit)])),
    ).toEqual(EXIT_CODES);
    expect(new Set(names(section("docs/errors.md", "Reason codes")))).toEqual(
      new Set(matches(source, /reason_code: "(\w+)"/g)),
    );
  });
});
