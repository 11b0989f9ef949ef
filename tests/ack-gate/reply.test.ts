import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { judge } from "../../src/ack-gate/judge";
import { builtInAdapters } from "../../src/adapters/registry";
import { withoutProtocolLines } from "../../src/protocol/lines";
import { kill, midTurn, sandbox } from "../harness";
import { FRAMES, NONCE, TURN } from "./vendor-frames";

const BIND = `Q2C-BIND: ${NONCE}`;
const SEND = ["send", "--to", "qoder", "--payload", "work"];

async function answering(expression: string, ...flags: string[]) {
  const box = sandbox();
  box.agent(`const nonce = bind.slice(10); print(frame(${expression}))`);
  return { box, ...(await box.q2c(...SEND, ...flags)) };
}

describe("the bind line", () => {
  test.each([
    "### **B**",
    "`B`.",
    "- B",
    "> B",
    "1. B",
    "<code>B</code>",
    "<!-- B -->",
    "(B)",
    "**Q2C-BIND:** N",
    "Q2C-BIND: `N`",
  ])("passes as %s, and is left out", async (form) => {
    const line = `${JSON.stringify(form)}.replace(/\\bB\\b/, bind).replace(/\\bN\\b/, nonce)`;
    expect((await answering(`'Looks good.\\n\\n' + ${line}`)).json).toMatchObject({
      state: "ACKED",
      reply: "Looks good.",
    });
  });

  test.each([
    ["'Looks good. ' + bind", "Looks good."],
    ["'First.\\nLooks good. **' + bind + '**\\n'", "First.\nLooks good."],
    ["'{ \"a\": [1] } ' + bind", '{ "a": [1] }'],
  ])("passes at the very end of %s", async (text, reply) => {
    expect((await answering(text)).json).toMatchObject({ state: "ACKED", reply });
  });

  test.each([
    ["in mid-sentence", "'I saw ' + bind + ' there'"],
    ["with words after it", "'done\\n' + bind + ' is what you asked for'"],
    ["at the end of a line that is not the last", "'You said ' + bind + '\\nand I will not.'"],
    ["in q2c's whole prompt, quoted back", "text"],
    ["in that prompt as a Markdown quotation", "text.replace(/^/gm, '> ')"],
    ["in that prompt on one line", "text.replace(/\\s+/g, ' ')"],
  ])("fails %s", async (_, text) => {
    expect((await answering(text)).json).toMatchObject({ state: "DELIVERY_FAILED", reason_code: "BIND_NOT_ECHOED" });
  });

  test("passes after a quotation of the prompt", async () => {
    expect((await answering("text + 'My answer.\\n' + bind")).json).toMatchObject({
      state: "ACKED",
      reply: expect.stringMatching(/My answer\.$/),
    });
  });

  test("a sender that only quotes the result leg back has not acknowledged it", async () => {
    const box = sandbox();
    box.agent("isResult ? print(frame(text)) : reply('done')");
    await box.session("qoder", "author");
    expect((await box.q2c(...SEND, "--from", "author")).json).toMatchObject({
      reason_code: "BIND_NOT_ECHOED",
      reply: "done",
    });
  });
});

test("an empty reply carries a warning", async () => {
  expect((await answering("bind")).json).toMatchObject({ state: "ACKED", reply: "", warning: "the reply is empty" });
});

test("text that failed the gates shows in the text form, and inspect prints it only on request", async () => {
  const { box, stdout } = await answering("'Perhaps an answer.'", "--format", "text");
  expect(stdout).toMatch(/^Unverified.*\nPerhaps an answer\.\n/);
  expect((await box.q2c("inspect", "--format", "text")).stdout).toContain("Unverified reply\n  Perhaps an answer.");
  expect(await box.q2c("inspect", "--reply")).toMatchObject({
    code: 1,
    error: { next: expect.stringContaining("--unverified") },
  });
  expect(await box.q2c("inspect", "--reply", "--unverified")).toMatchObject({
    code: 0,
    stdout: "Perhaps an answer.\n",
  });
});

test.each(["cancel", "--expires", "cancel with no q2c waiting"])(
  "the answer of a turn that never closes is kept after %s",
  async (ending) => {
    const box = sandbox();
    const agent = "reply('The answer.'); mark('started'); await until('never')";
    const send = await midTurn(box, ending === "--expires" ? ["--expires", "3s"] : [], agent);
    if (ending.endsWith("waiting")) await kill(send);
    if (ending.startsWith("cancel")) await box.q2c("cancel", "r1");
    await send.done;
    const { json } = await box.q2c("send", "--join", "r1");
    expect([json.reply, json.unverified_reply]).toEqual([undefined, expect.stringMatching(/request-1\.reply$/)]);
    expect((await box.q2c("inspect", "r1", "--reply", "--unverified")).stdout).toBe("The answer.\n");
    expect((await box.q2c("doctor")).json.problems).toEqual([]);
  },
);

describe("--schema", () => {
  const withSchema = async (schema, text) => {
    const box = sandbox();
    box.agent(`reply(${JSON.stringify(text)})`);
    box.write("schema.json", typeof schema === "string" ? schema : JSON.stringify(schema));
    return { box, ...(await box.q2c(...SEND, "--schema", "schema.json")) };
  };
  const SCHEMA = { type: "object", properties: { n: { type: "integer" }, at: { format: "date" } }, required: ["n"] };

  test.each([
    '{"n": 12345678901234567890}',
    'Here:\n```json\n{"n": 12345678901234567890}\n```\nDone.',
    'Here it is:\n{"n": 12345678901234567890}',
  ])("the reply to %j is the bare JSON, digit for digit", async (text) => {
    expect((await withSchema(SCHEMA, text)).json).toMatchObject({
      state: "ACKED",
      reply: '{"n": 12345678901234567890}',
      data: { n: 1.2345678901234567e19 },
    });
  });

  test.each([
    ["It is fine.", "holds no JSON"],
    ['{"n":"1"}', "answer/n must be integer"],
    ['{"n":1,"at":"soon"}', "must match format"],
    ['```json\n{"n":1}\n```\nOr rather:\n```json\n{}\n```', "required property 'n'"],
  ])("%j parks, and is kept", async (text, cause) => {
    const { json, code } = await withSchema(SCHEMA, text);
    expect({ code, ...json }).toMatchObject({
      code: 1,
      reason_code: "SCHEMA_MISMATCH",
      why: expect.stringContaining(cause),
      unverified_reply: expect.any(String),
    });
    expect(json.data).toBeUndefined();
  });

  test.each([
    [{ type: "objekt" }],
    [{ $ref: "https://example.test/s.json" }],
    [{ pattern: "(" }],
    ["[]"],
    ["{"],
    [{ properties: { q2c_bind: {} } }],
  ])("the schema %j is refused before anything runs", async (schema) => {
    const { box, code, error } = await withSchema(schema, "{}");
    expect([code, error.code, box.launches()]).toEqual([2, "BAD_SCHEMA", []]);
  });

  test("a draft 7 schema with a BOM and a comment is read as that draft", async () => {
    const schema = '\ufeff// pairs\n{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"type":"number"}],}';
    expect((await withSchema(schema, "[1]")).json.data).toEqual([1]);
    expect((await withSchema(schema, '["1"]')).json.reason_code).toBe("SCHEMA_MISMATCH");
  });
});

describe("random turns", () => {
  const prose = (minLength, maxLength) => fc.string({ unit: fc.constantFrom(..."ab cd.\n界*`"), minLength, maxLength });
  const body = fc.oneof(prose(0, 40), prose(400, 900));
  const message = fc.record({
    is: fc.constant("message"),
    body,
    bind: fc.constantFrom("", "", `\n${BIND}`, `\n\n**${BIND}**\n`, `\n> ${BIND}`, ` ${BIND}`),
    cutAt: fc.option(fc.nat(60), { nil: undefined, freq: 2 }),
  });
  const step = fc.oneof(
    { weight: 6, arbitrary: message },
    { weight: 1, arbitrary: fc.constant({ is: "message", body: undefined, bind: BIND }) },
    { weight: 3, arbitrary: fc.constant({ is: "tool" }) },
    {
      weight: 4,
      arbitrary: fc.record({
        is: fc.constantFrom("subagent", "summary", "abandoned", "notice", "other turn"),
        body,
        bound: fc.boolean(),
      }),
    },
  );

  test.each(Object.keys(FRAMES))(
    "in the frames of %s give a reply with every bound message whole, and no text of another turn",
    (name) => {
      const adapter = builtInAdapters({ cwd: "/", env: {} }).find((candidate) => candidate.name === name);
      let passed = 0;
      const property = fc.property(fc.array(step, { minLength: 1, maxLength: 9 }), (drawn) => {
        const steps = drawn.map(({ is, body, bind, bound, cutAt }, index) => {
          const own = body === undefined ? "" : `own${index} ${body} end${index}`;
          return {
            is,
            own,
            cutAt,
            isBound: Boolean(bind),
            text: is === "message" ? own + bind : `foreign ${body}${bound ? `\n${BIND}` : ""}`,
          };
        });
        const parser = adapter.parser(TURN);
        const { frames, said = steps } = FRAMES[name](steps);
        for (const frame of frames) parser.frame(JSON.parse(JSON.stringify(frame)));
        parser.finish(0, "");
        const { text, failure } = judge(parser.receipt, 0, {
          leg: "request",
          nonce: NONCE,
          providerSessionId: "s",
          terminalEvidence: adapter.terminalEvidence,
        });
        const bound = said.filter(({ is, isBound }) => is === "message" && isBound);
        expect(failure?.reason_code).toBe(bound.length > 0 ? undefined : "BIND_NOT_ECHOED");
        const reply = withoutProtocolLines(text, NONCE);
        expect(reply).not.toMatch(/foreign|Q2C-BIND/);
        for (const { own } of bound) expect(reply).toContain(own);
        const order = [...reply.matchAll(/own(\d)/g)].map(([, index]) => index);
        expect(order).toEqual([...new Set(order)].sort());
        if (!failure) passed++;
      });
      fc.assert(property, { seed: 20270104, numRuns: 1500 });
      expect(passed).toBeGreaterThan(400);
    },
  );

  test("a turn of a million short messages is held in bounded memory, and keeps its answer", () => {
    const parser = builtInAdapters({ cwd: "/", env: {} })[0].parser(TURN);
    const { account } = parser.receipt;
    for (const text of ["The answer.", BIND]) account.say(text);
    for (let count = 0; count < 1_000_000; count++) account.say("Still working.");
    expect(account.messages.length).toBeLessThan(2000);
    expect(judge(parser.receipt, 0, { leg: "request", nonce: NONCE }).text).toBe(`The answer.\n${BIND}`);
  });
});
