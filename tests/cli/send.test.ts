import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { handoffFile, sandbox, sha256, snapshot } from "../harness";

const SEND = ["send", "--to", "inproc", "--payload", "hello"];

describe("a handoff", () => {
  test("the short form needs no set-up, runs one turn and prints the reply", async () => {
    const box = sandbox();
    box.agent("reply('looks right')");
    const { code, json, stderr } = await box.q2c("send", "--to", "qoder", "--payload", "Review it");
    expect([code, stderr, box.launches().length]).toEqual([0, "", 1]);
    expect(json).toMatchObject({
      status: "created",
      state: "ACKED",
      pump: { status: "acked", state: "ACKED" },
      reply: "looks right",
      sender: "caller",
      access: "write",
    });
    expect([json.request_id, json.receiver]).toEqual([
      expect.stringMatching(/^req-[0-9a-f]{16}$/),
      expect.stringMatching(/^qs-[0-9a-f]{18}$/),
    ]);
    const trace = (await box.q2c("trace", json.request_id)).json;
    expect(trace).toMatchObject({ when_delivered: "NOT_OBSERVED", ack_by: "caller" });
    expect(trace._timeline).toContainEqual(
      expect.objectContaining({ to_state: "STARTED", collapsed_delivery_start: true }),
    );
  });

  test("two legs leave a full record, nine answers and no retry", async () => {
    const box = sandbox();
    const [sender, receiver] = [await box.session("loopback", "author"), await box.session("loopback", "reviewer")];
    await box.q2c(
      "send",
      "--from",
      "author",
      "--to",
      receiver,
      "--payload",
      "hello",
      "--type",
      "review",
      "--request-id",
      "r1",
    );
    const { record, trace } = (await box.q2c("inspect", "r1")).json;
    expect(record.history.map(({ state }) => state).join(" ")).toBe(
      "CREATED QUEUED DELIVERING DELIVERED STARTED RESPONDED ACKED",
    );
    expect(record).toMatchObject({
      envelope: { sender, receiver, session_id: sender, payload: "hello", handoff_type: "review" },
      delivery: { request: { attempts: 1, max: 2 }, result: { attempts: 1, max: 2 } },
    });
    expect(record.result.sha256).toBe(sha256(readFileSync(record.result.file)));
    expect(trace).toMatchObject({
      who_sent: sender,
      who_received: receiver,
      which_session: sender,
      which_artifacts: [],
      which_retries: [],
      what_response: record.result.sha256,
    });
    const times = [record.created_at, trace.when_delivered, trace.when_started, trace.when_acknowledged].map(
      Date.parse,
    );
    expect(times).toEqual(times.filter(Boolean).toSorted());
  });

  test("--reply prints only the reply, and on failure nothing but the cause on stderr", async () => {
    const box = sandbox();
    box.agent("launch === 1 ? reply('a\\nACKED\\n\\nb') : process.exit(9)");
    const send = () => box.run(["send", "--to", "qoder", "--payload-file", "-", "--reply"], { input: "piped" });
    expect(await send()).toMatchObject({ code: 0, stdout: "a\nACKED\n\nb\n" });
    expect(await send()).toMatchObject({ code: 1, stdout: "", error: { reason_code: "NONZERO_EXIT" } });
  });

  test("the agent runs in --workspace, else the session's, else the caller's directory, with its model", async () => {
    const box = sandbox();
    box.agent();
    for (const name of ["given", "own"]) box.write(`${name}/file`, "");
    await box.session("qoder", "settled", "--workspace", "own", "--model", "m1");
    await box.q2c("send", "--to", "settled", "--payload", "x", "--workspace", "given");
    await box.q2c("send", "--to", "settled", "--payload", "x");
    await box.q2c("send", "--to", "qoder", "--payload", "x", "--model", "m2");
    expect(box.launches().map(({ cwd, args }) => [cwd, args.at(-1)])).toEqual([
      [join(box.work, "given"), "m1"],
      [join(box.work, "own"), "m1"],
      [box.work, "m2"],
    ]);
  });

  test("a reply too large for the sender's adapter travels as a path and a digest", async () => {
    const box = sandbox();
    box.agent("reply('x'.repeat(1100000))");
    box.agent("process.exit(1)", "codex");
    await box.session("codex", "author");
    await box.q2c("send", "--from", "author", "--to", "qoder", "--payload", "x", "--request-id", "r1");
    const { result } = await box.record("r1");
    expect(box.launches()[1].text).toContain(`File: ${result.file}\nSHA-256: ${result.sha256}`);
  });

  test("files are 0600 and directories 0700, whatever the umask, which the agent keeps", async () => {
    const box = sandbox();
    box.agent("reply(String(process.umask())); process.exit(launch - 1)");
    const { stdout } = await box.shell(
      "umask 0; q2c init >/dev/null; q2c sessions create --adapter qoder --label a >/dev/null; for key in 1 2; do q2c send --to a --payload x --idem $key --reply; done; q2c recover >/dev/null",
    );
    expect(stdout).toBe("0\n");
    const modes = [box.home, ...Object.keys(snapshot(box.home))]
      .map((path) => lstatSync(path))
      .map((stats) => `${stats.isDirectory()} ${(stats.mode & 0o777).toString(8)}`);
    expect(new Set(modes)).toEqual(new Set(["true 700", "false 600"]));
  });
});

describe("idempotency", () => {
  test.each([
    ["--idem", "k"],
    ["--request-id", "r"],
  ])("a repeat with %s joins the first, whatever its expiry, and other content is refused", async (...key) => {
    const box = sandbox();
    const first = (await box.q2c(...SEND, ...key)).json;
    expect(await box.q2c(...SEND, ...key, "--expires", "1h")).toMatchObject({
      code: 0,
      json: { ...first, status: "duplicate_suppressed" },
    });
    expect((await box.q2c("trace", first.request_id)).json._timeline.at(-1).ev).toBe("duplicate_suppressed");
    for (const change of [
      ["--payload", "other"],
      ["--type", "other"],
      ["--access", "write"],
      ["--model", "other"],
      ["--effort", "high"],
      ["--attach", box.write("a.txt", "a")],
      ["--commit", "abcdef0"],
    ]) {
      expect(await box.q2c(...SEND, ...key, ...change)).toMatchObject({
        code: 2,
        error: { code: "IDEMPOTENCY_CONFLICT", side_effects: 0 },
      });
    }
  });

  test("a generated key, and a key that came with a repeat, find the handoff too", async () => {
    const box = sandbox();
    const { request_id } = (await box.q2c(...SEND)).json;
    const { idempotency_key } = await box.record(request_id);
    await box.q2c(...SEND, "--request-id", request_id, "--idem", "later");
    for (const key of [idempotency_key, "later"])
      expect((await box.q2c(...SEND, "--idem", key)).json.request_id).toBe(request_id);
  });

  test("a repeat's exit code tells how the first one stands, and it needs no Q2C_LIVE", async () => {
    const box = sandbox();
    box.agent("process.exit(1)");
    const send = (...flags) => box.q2c("send", "--to", "qoder", "--payload", "x", "--idem", "k", ...flags);
    expect([(await send("--no-wait")).code, (await send("--no-wait")).code, (await send()).code]).toEqual([0, 0, 1]);
    box.env.Q2C_LIVE = "";
    for (const flags of [[], ["--no-wait"], ["--detach"]])
      expect(await send(...flags)).toMatchObject({ code: 1, json: { state: "DELIVERY_FAILED" } });
    expect(box.launches()).toHaveLength(1);
  });

  test("a purged handoff leaves a tombstone that still answers its repeats", async () => {
    const box = sandbox();
    await box.q2c(...SEND, "--idem", "done", "--request-id", "r1");
    for (const id of ["dropped", "open"]) await box.q2c(...SEND, "--request-id", id, "--no-wait");
    await box.q2c("cancel", "dropped");
    expect((await box.q2c("expire", "--purge-before", "1h")).json.purged).toBe(0);
    expect((await box.q2c("expire", "--purge-before", "0s")).json).toEqual({
      expired: [],
      checked: 1,
      purged: 2,
      sessions_dropped: 2,
    });
    expect(existsSync(handoffFile(box, "r1", "payload.txt"))).toBe(false);
    expect(await box.q2c(...SEND, "--idem", "done")).toMatchObject({
      code: 0,
      json: { request_id: "r1", state: "ACKED", purged: true },
    });
    expect(await box.q2c(...SEND, "--request-id", "dropped")).toMatchObject({
      code: 1,
      json: { state: "CANCELLED", purged: true },
    });
    expect((await box.q2c("list")).json.records).toEqual({ open: "QUEUED" });
    expect([
      (await box.q2c("inspect", "r1")).code,
      (await box.q2c("trace", "r1")).code,
      (await box.q2c("doctor")).code,
    ]).toEqual([1, 3, 0]);
  });
});
