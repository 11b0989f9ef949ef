import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, eventually, FIXTURES, jsonl, reports, SLOW_AGENT, sandbox } from "../harness";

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
    [{ ...GOOD, access: "write" }, "IDEMPOTENCY_CONFLICT", "line 1"],
    [{ ...GOOD, acess: "read" }, "BAD_ENVELOPE", 'did you mean "access"'],
    [{ ...GOOD, form: "me" }, "BAD_ENVELOPE", 'did you mean "from"'],
    [{ ...GOOD, idempotencyKey: "k" }, "BAD_ENVELOPE", 'did you mean "idempotency_key"'],
    [{ ...GOOD, idem: "other" }, "BAD_ENVELOPE", "one field"],
    [{ ...GOOD, detach: true }, "BAD_ENVELOPE", "whole batch"],
    [{ receiver: "inproc", payload: "x", created_at: "0001-01-01T00:00:00Z" }, "BAD_TIMESTAMP", "before 1970"],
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

describe("a batch's promises", () => {
  const twelve = Array.from({ length: 12 }, (_, index) => `line-${index + 1}`);
  const toReviewer = jsonl(...twelve.map((id) => ({ to: "reviewer", payload: id, request_id: id })));
  const begun = (box) => box.lines("turns.log").flatMap((line) => /^begin \S+ (\S+)/.exec(line)?.[1] ?? []);

  test("a line takes what send takes, and a second run launches nothing", async () => {
    const box = sandbox();
    box.agent("reply('[1]')");
    box.write("pkg/note.txt", "the note");
    const line = {
      to: "qoder",
      payload: "x",
      idem: "k",
      workspace: "pkg",
      access: "write",
      attach: "pkg/note.txt",
      schema: { type: "array" },
      effort: "low",
    };
    const run = async () =>
      reports(await box.run(["send", "--batch", "-", "--model", "large"], { input: jsonl(line) }));
    expect(await run()).toMatchObject([{ status: "created", data: [1], workspace: join(box.work, "pkg") }]);
    expect(await run()).toMatchObject([{ status: "duplicate_suppressed" }]);
    expect(box.launches()).toMatchObject([
      {
        cwd: join(box.work, "pkg"),
        text: expect.stringContaining("the note"),
        args: expect.arrayContaining(["large", "low"]),
      },
    ]);
  });

  test.each([
    ["--no-wait", "recover"],
    ["--no-wait", "send --join line-12"],
    ["--timeout 0.01s", "send --join line-12"],
    ["--detach", "send --join line-12"],
  ])("lines to one session keep their order with %s and then %s", async (flags, finish) => {
    const box = sandbox();
    box.quickAgent();
    box.env.AGENT_SLEEP = "0.05";
    await box.session("qoder", "reviewer");
    await box.run(["send", "--batch", "-", ...flags.split(" ")], { input: toReviewer });
    expect((await box.run(finish.split(" "))).code).toBe(0);
    expect(begun(box)).toEqual(twelve);
  });

  test("the first Ctrl-C lets the turns finish and starts nothing, so the same batch then completes", async () => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    const input = jsonl(...twelve.map((idem) => ({ to: "qoder", payload: "x", idem })));
    const batch = box.start(["send", "--batch", "-"], { input });
    await eventually(() => box.launches().length === 4);
    batch.child.kill("SIGINT");
    await new Promise((resume) => batch.child.stderr.once("data", resume));
    box.mark("go");
    const first = await batch.done;
    expect([first.code, reports(first).map(({ state }) => state)]).toEqual([130, Array(4).fill("ACKED")]);
    expect((await box.run(["send", "--batch", "-"], { input })).code).toBe(0);
    expect(box.launches()).toHaveLength(12);
  });

  test("a second Ctrl-C cancels the turns", async () => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    const batch = box.start(["send", "--batch", "-"], {
      input: jsonl(...Array(6).fill({ to: "qoder", payload: "x" })),
    });
    await eventually(() => box.launches().length === 4);
    batch.child.kill("SIGINT");
    await new Promise((resume) => batch.child.stderr.once("data", resume));
    batch.child.kill("SIGINT");
    expect((await batch.done).code).toBe(130);
    expect([(await box.q2c("list")).json.counts_by_state, box.processes()]).toEqual([{ CANCELLED: 4 }, []]);
  });

  test("64 jobs fit in 256 descriptors", async () => {
    const box = sandbox();
    box.quickAgent();
    box.write(
      "jobs",
      jsonl(...Array.from({ length: 200 }, (_, index) => ({ to: "qoder", payload: "x", idem: `k${index}` }))),
    );
    const result = await box.shell("ulimit -n 256; AGENT_SLEEP=0.2 q2c send --batch jobs --jobs 64");
    expect([result.code, result.stderr, reports(result).length]).toEqual([0, "", 200]);
  });

  test("15 MB of short lines are checked in under 200 MB, down to a key that the last one reuses", {
    timeout: 180_000,
  }, async () => {
    const box = sandbox();
    const lines = Array.from({ length: 330_000 }, (_, index) => `{"to":"inproc","payload":"x","idem":"k${index}"}`);
    box.write("jobs", `${lines.join("\n")}\n{"to":"inproc","payload":"y","idem":"k7"}`);
    const { stderr } = await box.spawn(process.execPath, [
      "-r",
      join(FIXTURES, "report-usage.cjs"),
      BIN,
      "send",
      "--batch",
      "jobs",
    ]).done;
    const [error, usage] = reports({ stdout: stderr });
    expect(error.detail).toMatch(/line 330001: line 8 has the same key/);
    expect(usage.peak_mb).toBeLessThan(200);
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
