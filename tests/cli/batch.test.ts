import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, sandbox } from "../harness";

const jsonl = (...lines) => lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");
const reports = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const GOOD = { receiver: "inproc", payload: "x", idempotency_key: "k" };
const nested = (levels) => (levels === 0 ? 1 : { a: nested(levels - 1) });

describe("--batch", () => {
  test("1,000 handoffs, a tenth of them repeats, end with none lost and none doubled", {
    timeout: 180_000,
  }, async () => {
    const box = sandbox();
    for (const label of ["author", "r0", "r1", "r2"]) await box.session("inproc", label);
    const keys = Array.from({ length: 1000 }, (_, index) => (index % 10 === 9 ? index - 5 : index));
    const input = jsonl(
      ...keys.map((key) => ({
        sender: "author",
        receiver: `r${key % 3}`,
        payload: `p${key}`,
        idempotency_key: `k${key}`,
      })),
    );
    const result = await box.run(["send", "--batch", "-"], { input });
    const lines = reports(result).sort((a, b) => a.line - b.line);
    expect([result.code, lines.length]).toEqual([0, 1000]);
    expect(lines.map(({ status }) => status)).toEqual(
      keys.map((key, index) => (key === index ? "created" : "duplicate_suppressed")),
    );
    expect(lines.map(({ request_id }) => request_id)).toEqual(keys.map((key) => lines[key].request_id));
    expect((await box.q2c("list")).json.counts_by_state).toEqual({ ACKED: 900 });
    // Ten events make a two-leg handoff with one attempt in each leg, and each repeat adds one.
    expect((await box.q2c("doctor")).json).toMatchObject({ problems: [], checked: { handoffs: 900, events: 9100 } });
    expect(Object.keys((await box.q2c("list", "--limit", "20")).json.records)).toEqual(
      Object.keys((await box.q2c("list")).json.records).slice(0, 20),
    );
  });

  test("--jobs bounds the turns that run at once, and one failure makes the exit code 1", async () => {
    const box = sandbox();
    box.quickAgent();
    const input = jsonl(...Array(6).fill({ receiver: "qoder", payload: "x" }), GOOD);
    const result = await box.run(["send", "--batch", "-", "--jobs", "2"], {
      input,
      env: { AGENT_SLEEP: "0.5", Q2C_LB_MODE: "no-ack" },
    });
    expect([result.code, reports(result).filter(({ state }) => state === "ACKED").length]).toEqual([1, 6]);
    let running = 0;
    expect(Math.max(...box.lines("turns.log").map((line) => (line.startsWith("begin") ? ++running : --running)))).toBe(
      2,
    );
  });

  test("metadata and unknown fields are kept, and --detach finishes in the background", async () => {
    const box = sandbox();
    const kept = { request_id: "r1", metadata: nested(32), x_team: { grade: "kept as it is" }, correlation_id: "c1" };
    expect(
      (
        await box.run(["send", "--batch", "-", "--detach"], {
          input: jsonl({ ...GOOD, ...kept, sender: null, repo_ref: "" }),
        })
      ).code,
    ).toBe(0);
    await eventually(async () => (await box.record("r1")).state === "RESPONDED");
    expect((await box.record("r1")).envelope).toMatchObject(kept);
  });

  test.each([
    ['{"receiver":"inproc" "payload":"x"}', "BAD_ENVELOPE", "column 22"],
    ["[1]", "BAD_ENVELOPE", "one JSON object"],
    [{ receiver: "inproc" }, "BAD_ENVELOPE", '"payload"'],
    [{ ...GOOD, message_type: "HANDOFF_DONE" }, "BAD_ENVELOPE", "message_type"],
    [{ ...GOOD, protocol_version: "q2c/2" }, "UNSUPPORTED_PROTOCOL_VERSION", "q2c/2"],
    [{ ...GOOD, receiver: "nobody" }, "NO_SUCH_SESSION", "nobody"],
    [{ ...GOOD, payload: "other" }, "IDEMPOTENCY_CONFLICT", "line 1"],
    [{ ...GOOD, payload: "\ud800" }, "NOT_UTF8", "surrogate"],
    [{ ...GOOD, metadata: nested(33) }, "LIMIT_EXCEEDED", "32 levels"],
    [{ ...GOOD, metadata: { a: "x".repeat(65_536) } }, "LIMIT_EXCEEDED", "64 KiB"],
  ])("a bad line (%#) is named, and nothing is sent", async (line, code, cause) => {
    const box = sandbox();
    const { error, code: exit } = await box.run(["send", "--batch", "-"], { input: jsonl(GOOD, "", line) });
    expect([exit, error.code, existsSync(box.home)]).toEqual([2, code, false]);
    expect(error.detail).toMatch(new RegExp(`line 3: .*${cause}`));
  });
});

describe("files as people save them", () => {
  const SAVED = {
    "a BOM": (text) => `\ufeff${text}`,
    CRLF: (text) => text.replaceAll("\n", "\r\n"),
    CR: (text) => text.replaceAll("\n", "\r"),
    "blank lines": (text) => `\n${text.replaceAll("\n", "\n  \n")}`,
    "no last newline": (text) => text.trimEnd(),
  };

  test.each(Object.entries(SAVED))("settings and batches with %s read like clean ones", async (_, save) => {
    const box = sandbox();
    box.write(join(box.home, "config.json"), save('{\n  "delivery_attempts_max": 5\n}\n'));
    box.write(
      "jobs.jsonl",
      save(jsonl({ ...GOOD, request_id: "r1", payload: "a\u2028b" }, { receiver: "inproc", payload: "y" })),
    );
    expect(reports(await box.q2c("send", "--batch", "jobs.jsonl")).map(({ state }) => state)).toEqual([
      "ACKED",
      "ACKED",
    ]);
    expect(await box.record("r1")).toMatchObject({
      envelope: { payload: "a\u2028b" },
      delivery: { request: { max: 5 } },
    });
  });

  test("a payload file loses its BOM and keeps its CRLF, from any directory", async () => {
    const box = sandbox();
    await box.q2c(
      "send",
      "--to",
      "inproc",
      "--request-id",
      "r1",
      "--payload-file",
      box.write("../note.txt", "\ufeffa\r\nb\r\n"),
    );
    expect((await box.record("r1")).envelope.payload).toBe("a\r\nb\r\n");
  });

  test("ids pasted in upper case or with spaces work, unless that is ambiguous", async () => {
    const box = sandbox();
    const pasted = (id) => ` ${id.toUpperCase()}\n`;
    const { request_id } = (await box.q2c("send", "--to", pasted(await box.session("inproc", "a")), "--payload", "x"))
      .json;
    for (const id of ["job-a", "twin", "Twin"])
      await box.q2c("send", "--to", "a", "--payload", "x", "--request-id", id);
    for (const id of [request_id, "job-a"]) expect((await box.record(pasted(id))).request_id).toBe(id);
    expect((await box.q2c("trace", "TWIN")).error.code).toBe("AMBIGUOUS_ID");
  });
});
