import { readFileSync } from "node:fs";
import { join } from "node:path";
import stringWidth from "string-width";
import { describe, expect, test } from "vitest";
import { sealLines } from "../../src/ledger/journal";
import { BIN, handoffFile, jsonl, midTurn, repository, sandbox, snapshot } from "../harness";

const send = (box, id, payload = "x", ...flags) =>
  box.q2c("send", "--to", "inproc", payload, "--request-id", id, ...flags);

test("list gives each handoff's subject and project, redacted, within 80 columns", async () => {
  const box = sandbox();
  const project = await repository(box, "a-project-with-a-very-long-name-indeed");
  const payload = `\n  Use sk-abcdefghijklmnop\tto ${"review 界 ".repeat(30)}\nsecond line`;
  await box.run(["send", "--to", "inproc", payload], { cwd: join(project, "sub") });
  await box.run(["send", "--to", "inproc", payload, "--request-id", "r".repeat(90)], {
    env: { Q2C_LB_MODE: "no-ack" },
  });
  expect((await box.q2c("list")).json.rows).toMatchObject([
    { state: "DELIVERY_FAILED", project: box.work },
    { state: "ACKED", project, subject: expect.stringMatching(/^Use \[REDACTED\] to review 界 .*…$/) },
  ]);
  const { stdout } = await box.run(["list", "--format", "text"], { env: { COLUMNS: "80" } });
  expect(stdout).toMatch(/ACKED .* a-project.* Use \[RED/);
  expect(Math.max(...stdout.split("\n").map((line) => stringWidth(line)))).toBeLessThanOrEqual(80);
});

test("--grep finds text in an id, a question or an answer, in any case and never as a pattern", async () => {
  const box = sandbox();
  box.agent("reply('The Lexer (v2) is fine')");
  await send(box, "parser-1");
  await send(box, "r2", "Hello\nand check the PARSER", "--no-wait");
  await box.q2c("send", "--to", "qoder", "x", "--request-id", "r3");
  const found = async (text) => Object.keys((await box.q2c("list", "--grep", text)).json.records);
  expect([await found("parser"), await found("lexer (V2"), await found(".*"), await found("bind")]).toEqual([
    ["r2", "parser-1"],
    ["r3"],
    [],
    [],
  ]);
});

test.each([0, 1100])("among %i others, an id may be a unique prefix or a key", { timeout: 120_000 }, async (others) => {
  const box = sandbox();
  for (const id of ["review-parser", "review-lexer", "job-10"])
    await send(box, id, "x", "--idem", `key for ${id}`.replaceAll(" ", "."));
  await box.run(["send", "--batch", "-", "--jobs", "16"], {
    input: jsonl(...Array(others).fill({ to: "inproc", payload: "x" })),
  });
  const meant = async (typed) => {
    const { json, error } = await box.q2c("trace", typed);
    return json?.state_now ? json.request_id : (error?.code ?? "none");
  };
  expect(await Promise.all(["review-p", "key.for.job-10", "review", "job-1", ""].map(meant))).toEqual([
    "review-parser",
    "job-10",
    "AMBIGUOUS_ID",
    "none",
    "none",
  ]);
});

test("inspect and trace without an id take this project's newest", async () => {
  const box = sandbox();
  const [a, b] = [await repository(box, "a"), await repository(box, "b")];
  for (const [cwd, id] of [
    [a, "a1"],
    [join(a, "sub"), "a2"],
    [b, "b1"],
  ])
    await box.run(["send", "--to", "inproc", "x", "--request-id", id], { cwd });
  expect([
    (await box.run(["inspect"], { cwd: a })).json.request_id,
    (await box.run(["trace"], { cwd: b })).json.request_id,
  ]).toEqual(["a2", "b1"]);
  expect(await box.q2c("trace")).toMatchObject({ code: 3, json: { why: expect.stringContaining(box.work) } });
});

test("send --help lists the artifact types", async () => {
  expect((await sandbox().q2c("send", "--help")).stdout).toMatch(/git_commit,[\s\S]*evidence_package/);
});

describe("a purge", () => {
  const PURGE = ["expire", "--purge-before", "0s"];

  test("drops the unlabelled sessions that it empties, and their keyed repeats still launch nothing", async () => {
    const box = sandbox();
    const [emptied, inUse] = [(await send(box, "r1")).json.receiver, (await send(box, "r2")).json.receiver];
    const kept = [
      inUse,
      await box.session("inproc", "named"),
      await box.session("inproc", "", "--provider", "mine"),
      await box.session("inproc", ""),
    ];
    await box.q2c("send", "--to", inUse, "x", "--no-wait");
    for (const to of [emptied, kept[1], kept[2]]) await box.q2c("send", "--to", to, "x", "--idem", `key-${to}`);
    expect((await box.run(PURGE)).json).toMatchObject({ purged: 5, sessions_dropped: 1 });
    expect((await box.q2c("sessions", "list")).json.map(({ session_id }) => session_id)).toEqual(kept);
    expect(await box.q2c("send", "--to", emptied, "x", "--idem", `key-${emptied}`)).toMatchObject({
      code: 0,
      json: { purged: true },
    });
  });

  test("with --parked also takes what never ended, but nothing newer and nothing that runs", async () => {
    const box = sandbox();
    await box.run(["send", "--to", "inproc", "x", "--request-id", "parked"], { env: { Q2C_LB_MODE: "no-ack" } });
    await send(box, "queued", "x", "--no-wait");
    await midTurn(box);
    expect((await box.run(PURGE)).json.purged).toBe(0);
    expect((await box.q2c("expire", "--purge-before", "1h", "--parked")).json.purged).toBe(0);
    expect((await box.run([...PURGE, "--parked"])).json.purged).toBe(2);
    expect([Object.keys((await box.q2c("list")).json.records), (await box.q2c("doctor")).code]).toEqual([["r1"], 0]);
  });

  test("leaves a repeat with --reply nothing to print, so that exits 1 and says why", async () => {
    const box = sandbox();
    await send(box, "r1");
    await box.run(PURGE);
    expect(await send(box, "r1", "x", "--reply")).toMatchObject({
      code: 1,
      stdout: "",
      error: { why: expect.stringContaining("purged") },
    });
    expect((await send(box, "r1", "x", "--access", "write")).error.code).toBe("IDEMPOTENCY_CONFLICT");
  });

  test.runIf(process.platform === "linux")("frees space on a full disk", async () => {
    const box = sandbox();
    const script = box.write(
      "full.sh",
      `mkdir "$Q2C_HOME"; /usr/bin/mount -t tmpfs -o size=2m none "$Q2C_HOME"
      q2c send --to inproc x --no-wait --request-id empty >/dev/null; q2c cancel empty >/dev/null
      for n in 1 2 3; do head -c 200000 /dev/zero | tr '\\0' a | q2c send --to inproc --payload-file - >/dev/null; done
      cat /dev/zero >"$Q2C_HOME/fill" 2>/dev/null
      q2c ${PURGE.join(" ")} && q2c send --to inproc x >/dev/null && q2c doctor >/dev/null`,
    );
    expect(await box.shell(`/usr/bin/unshare --map-root-user --mount sh ${script}`)).toMatchObject({
      code: 0,
      json: { purged: 4 },
    });
  });

  test("races with other purges, rebuilds and repeats, and leaves no payload and no damage", async () => {
    const box = sandbox();
    const input = jsonl(
      ...Array.from({ length: 60 }, (_, index) => ({ to: "inproc", payload: "the private words", idem: `k${index}` })),
    );
    await box.run(["send", "--batch", "-"], { input });
    const raced = await Promise.all([
      box.run(PURGE),
      box.run(PURGE),
      box.q2c("recover", "--rebuild"),
      box.q2c("list", "--grep", "words"),
      box.run(["send", "--batch", "-"], { input }),
    ]);
    expect(raced.slice(0, 4).map(({ code, stderr }) => `${code}${stderr}`)).toEqual(["0", "0", "0", "0"]);
    expect([0, 1]).toContain(raced[4].code);
    await box.run(PURGE);
    const files = Object.entries(snapshot(box.home)).filter(([, digest]) => digest);
    expect(files.filter(([path]) => readFileSync(path, "utf8").includes("private words"))).toEqual([]);
    expect((await box.q2c("doctor")).json.problems).toEqual([]);
  });
});

test.for(["before", "after"])(
  "a rebuild that is killed just %s it replaces the index keeps the handoffs that ended meanwhile",
  async (when) => {
    const box = sandbox();
    await send(box, "old");
    const preload = box.write(
      "meanwhile.cjs",
      `const fs = require("fs");
      const send = (id) => require("child_process").execSync("q2c send --to inproc x --request-id " + id);
      for (const name of ["rename", "renameSync"]) {
        const { renameSync } = fs;
        const original = fs[name];
        fs[name] = (from, to, ...rest) => {
          if (to.endsWith("/index.next")) send("early");
          if (!to.endsWith("/index")) return original(from, to, ...rest);
          send("late");
          if ("${when}" === "after") renameSync(from, to);
          process.kill(process.pid, "SIGKILL");
        };
      }`,
    );
    const rebuild = await box.spawn(process.execPath, ["-r", preload, BIN, "recover", "--rebuild"]).done;
    expect(rebuild.signal).toBe("SIGKILL");
    expect((await box.q2c("list")).json.records).toEqual({ old: "ACKED", early: "ACKED", late: "ACKED" });
    expect((await box.q2c("doctor")).json.problems).toEqual([]);
  },
);

test("an index with a time before 1970, as format 1 could have, is mended by recover", async () => {
  const box = sandbox();
  await send(box, "r1");
  const events = readFileSync(handoffFile(box, "r1", "events.jsonl"), "utf8")
    .trim()
    .split("\n");
  const bodies = events
    .map((line) => JSON.parse(line))
    .map(({ seq, prev, sum, writer_pid, ...body }) => ({ ...body, at: "0001-01-01T00:00:00.000+00:00" }));
  box.write(handoffFile(box, "r1", "events.jsonl"), sealLines(bodies).text);
  const index = join(box.home, "store/index");
  box.write(index, readFileSync(index, "utf8").replace(/\t\d+\tACKED/, "\t-62135596800000\tACKED"));
  expect([(await box.q2c("list")).code, (await box.q2c("recover")).code, (await box.q2c("list")).json.records]).toEqual(
    [3, 0, { r1: "ACKED" }],
  );
  expect((await box.q2c("expire", "--purge-before", "1d")).json.purged).toBe(1);
});
