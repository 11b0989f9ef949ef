import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { sealLines } from "../../src/ledger/journal";
import { eventually, handoffFile, kill, midTurn, SLOW_AGENT, sandbox } from "../harness";

const SEND = ["send", "--to", "qoder", "--payload", "work", "--request-id", "r1"];
const inState = (box, state) => eventually(async () => (await box.record("r1"))?.state === state);

/** Rewrites a log as if its turn had been launched in another boot or pid namespace. */
function moveToScope(box, change) {
  const path = handoffFile(box, "r1", "events.jsonl");
  const events = readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  for (const { launch } of events) if (launch) launch.scope = change(launch.scope);
  writeFileSync(
    path,
    sealLines(events.map(({ seq: _seq, prev: _prev, sum: _sum, writer_pid: _pid, ...event }) => event)).text,
  );
}

describe("waiting", () => {
  test("--detach returns at once, rests at RESPONDED with nothing resident, and a join acknowledges", async () => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    expect(await box.q2c(...SEND, "--detach")).toMatchObject({
      code: 0,
      json: { state: "QUEUED", pump: { status: "in_flight" } },
    });
    expect((await box.record("r1")).liveness).toBe("alive");
    box.mark("go");
    await inState(box, "RESPONDED");
    await eventually(() => box.processes().length === 0);
    expect((await box.q2c("recover")).json).toMatchObject({ recovered: [], actions: [{ action: "awaits_caller" }] });
    expect(await box.q2c("send", "--join", "r1")).toMatchObject({
      code: 0,
      json: { status: "joined", state: "ACKED", reply: "done" },
    });
    expect((await box.q2c("trace", "r1")).json).toMatchObject({ state_now: "ACKED", ack_by: "caller" });
  });

  test("an error in the background is recorded in the handoff's log", async () => {
    const box = sandbox();
    await box.q2c("send", "--to", "inproc", "--payload", "x", "--request-id", "r1", "--no-wait");
    writeFileSync(handoffFile(box, "r1", "request-1.stdin"), "");
    mkdirSync(handoffFile(box, "r1", "request-1.stdout"));
    await box.q2c("send", "--join", "r1", "--detach");
    expect(await eventually(async () => (await box.q2c("trace", "r1")).json.driver_error)).toMatch(/^IO_ERROR: EISDIR/);
    expect((await box.q2c("inspect", "r1", "--format", "text")).stdout).toContain("in the background failed");
  });

  test("--timeout stops the wait, and both legs finish in the background", async () => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    await box.session("qoder", "author");
    expect(await box.q2c(...SEND, "--from", "author", "--timeout", "0.3s")).toMatchObject({
      code: 1,
      json: { pump: { status: "in_flight" } },
    });
    box.mark("go");
    await inState(box, "ACKED");
    expect(box.launches()).toHaveLength(2);
  });

  test("a wait of over 2 s says once on stderr how to join it", async () => {
    const box = sandbox();
    box.agent("setTimeout(() => reply('done'), 2500)");
    expect(JSON.parse((await box.q2c(...SEND)).stderr)).toEqual({
      status: "waiting",
      request_id: "r1",
      join: "q2c send --join r1",
    });
  });

  test("a reply that could not be written to the caller is not acknowledged", async () => {
    const box = sandbox();
    const send = await midTurn(box);
    send.child.stdout.destroy();
    box.mark("go");
    expect((await send.done).code).toBe(1);
    expect((await box.record("r1")).state).toBe("RESPONDED");
  });

  test("Ctrl-C cancels the send that created the handoff, but not a join", async () => {
    const box = sandbox();
    const send = await midTurn(box);
    const join = box.start(["send", "--join", "r1"]);
    await new Promise((resume) => join.child.stderr.once("data", resume));
    expect((await kill(join, "SIGINT")).code).toBe(130);
    expect((await box.record("r1")).liveness).toBe("alive");
    expect(await kill(send, "SIGINT")).toMatchObject({ code: 130, json: { state: "CANCELLED" } });
    expect(box.processes()).toEqual([]);
  });

  test("a joiner takes over within 3 s when the driver is killed", async () => {
    const box = sandbox();
    const send = await midTurn(box);
    const join = box.q2c("send", "--join", "r1");
    await kill(send);
    box.mark("go");
    const killedAt = Date.now();
    expect((await join).json.state).toBe("ACKED");
    expect(Date.now() - killedAt).toBeLessThan(3000);
  });
});

describe("repeating a leg", () => {
  test("a program that cannot start is tried up to the budget, and a retry is then safe", async () => {
    const box = sandbox();
    const env = { Q2C_LIVE: "1", Q2C_QODER_CMD: "no-such-agent", Q2C_DELIVERY_ATTEMPTS_MAX: "3" };
    expect((await box.run(SEND, { env })).json).toMatchObject({
      failure_class: "ADAPTER_UNAVAILABLE",
      why: expect.stringContaining("no-such-agent"),
    });
    expect((await box.record("r1")).delivery.request).toEqual({ attempts: 3, max: 3 });
    expect((await box.q2c("trace", "r1")).json).toMatchObject({
      retry_is_safe: true,
      when_started: "NOT_OBSERVED",
      which_retries: { length: 2 },
    });
  });

  test("retry-delivery sends the same bytes to the session's current binding", async () => {
    const box = sandbox();
    box.agent("session === 'old' ? process.exit(42) : reply('done')");
    await box.session("qoder", "reviewer", "--provider", "old");
    expect(
      (await box.q2c("send", "--to", "reviewer", "--payload", "work", "--request-id", "r1")).json.failure_class,
    ).toBe("SESSION_LOST");
    await box.q2c("sessions", "bind", "--session", "reviewer", "--provider", "new");
    expect(await box.q2c("retry-delivery", "r1")).toMatchObject({ code: 0, json: { state: "ACKED", reply: "done" } });
    const [first, second] = box.launches();
    expect([first.session, second.session, second.text]).toEqual(["old", "new", first.text]);
    expect(await box.q2c("retry-delivery", "r1")).toMatchObject({ code: 1, error: { code: "RETRY_ON_TERMINAL" } });
  });

  test("a retry resumes a new session, and starts afresh only when the agent never kept it", async () => {
    const box = sandbox();
    box.agent("launch === 1 ? process.exit(1) : launch === 2 ? process.exit(42) : reply('done')");
    await box.q2c(...SEND);
    expect((await box.q2c("retry-delivery", "r1")).json.state).toBe("ACKED");
    const [first, second, third] = box.launches();
    expect([first, second, third].map(({ args }) => args[1])).toEqual(["--session-id", "-r", "--session-id"]);
    expect([second.session === first.session, third.session === first.session]).toEqual([true, false]);
  });

  test("a retry that waited on a running turn returns that turn's verdict", async () => {
    const box = sandbox();
    await kill(await midTurn(box, [], "mark('started'); await until('go'); process.exit(1)"));
    const retry = box.start(["retry-delivery", "r1"]);
    await new Promise((resume) => retry.child.stderr.once("data", resume));
    box.mark("go");
    expect(await retry.done).toMatchObject({ code: 1, json: { reason_code: "NONZERO_EXIT" } });
    expect(box.launches()).toHaveLength(1);
  });

  test("a retry collects a finished turn instead of sending again, and marks its start as inferred", async () => {
    const box = sandbox();
    box.agent("process.kill(Number(fs.readFileSync(process.env.SANDBOX + '/pid')), 'SIGKILL'); reply('done')");
    await box.shell(`echo $$ >"$SANDBOX/pid"; exec q2c ${SEND.join(" ")}`);
    await eventually(() => box.processes().length === 0);
    expect((await box.q2c("retry-delivery", "r1")).json).toMatchObject({ state: "ACKED", reply: "done" });
    expect(box.launches()).toHaveLength(1);
    expect((await box.record("r1")).history.map(({ state }) => state).slice(-3)).toEqual([
      "STARTED",
      "RESPONDED",
      "ACKED",
    ]);
  });

  test("once a reply is on record, even --leg request only delivers the result", async () => {
    const box = sandbox();
    box.agent("launch === 2 ? print(frame(bind)) : reply('done')");
    await box.session("qoder", "author");
    expect((await box.q2c(...SEND, "--from", "author")).json).toMatchObject({
      reason_code: "ACK_LINE_MISSING",
      reply: "done",
    });
    expect((await box.q2c("retry-delivery", "r1", "--leg", "request")).json).toMatchObject({
      state: "ACKED",
      note: expect.stringContaining("result leg"),
    });
    expect(box.launches().map(({ isResult }) => isResult)).toEqual([false, true, true]);
  });

  test("--leg result needs a reply", async () => {
    const box = sandbox();
    await box.q2c("send", "--to", "inproc", "--payload", "x", "--request-id", "r1", "--no-wait");
    expect(await box.q2c("retry-delivery", "r1", "--leg", "result")).toMatchObject({
      code: 1,
      error: { code: "RETRY_LEG_MISMATCH" },
    });
  });

  test("without Q2C_LIVE a later launch leaves the state alone and says so", async () => {
    const box = sandbox();
    box.agent();
    await box.q2c(...SEND, "--no-wait");
    const env = { Q2C_LIVE: "" };
    expect(await box.run(["send", "--join", "r1"], { env })).toMatchObject({
      code: 1,
      json: { state: "QUEUED", reason_code: "LIVE_NOT_AUTHORIZED" },
    });
    expect((await box.run(["recover"], { env })).json.actions).toMatchObject([
      { action: "live_not_authorized", state: "QUEUED" },
    ]);
    expect(box.launches()).toEqual([]);
  });

  test.each([
    ["exit 1", "exited with status 1"],
    ["sleep 30", "timed out"],
  ])("the credential probe %j parks with no launch and shows none of its output", async (probe, cause) => {
    const box = sandbox();
    box.agent();
    const { json, stdout, stderr } = await box.run(SEND, {
      env: { Q2C_CRED_PROBE: `echo hunter2; ${probe}`, Q2C_CRED_TIMEOUT: "3" },
    });
    expect(json).toMatchObject({ failure_class: "CREDENTIAL_UNAVAILABLE", why: expect.stringContaining(cause) });
    expect([stdout + stderr, box.launches(), box.processes()]).toEqual([
      expect.not.stringContaining("hunter2"),
      [],
      [],
    ]);
  });
});

describe("turns that q2c cannot see", () => {
  test("the agent outlives its wrapper: the turn stays alive, and its answer has no exit status", async () => {
    const box = sandbox();
    const send = await midTurn(box);
    process.kill(box.launches()[0].group, "SIGKILL");
    expect((await box.q2c("retry-delivery", "r1", "--timeout", "0.3s")).json.pump.status).toBe("in_flight");
    box.mark("go");
    const { json } = await send.done;
    expect(json).toMatchObject({ failure_class: "UNKNOWN", reason_code: "NONZERO_EXIT" });
    expect([readFileSync(json.unverified_reply, "utf8"), box.launches().length]).toEqual([
      expect.stringContaining("done"),
      1,
    ]);
  });

  test("after a reboot a missing claim proves nothing", async () => {
    const box = sandbox();
    await kill(await midTurn(box));
    process.kill(-box.launches()[0].group, "SIGKILL");
    writeFileSync(handoffFile(box, "r1", "request-1.status"), "");
    moveToScope(box, () => "earlierboot.1");
    expect((await box.q2c("send", "--join", "r1")).json.failure_class).toBe("UNKNOWN");
    expect(box.launches()).toHaveLength(1);
  });

  test("a turn in another pid namespace is unknown, is never relaunched, and its late answer is taken in", async () => {
    const box = sandbox();
    await kill(await midTurn(box));
    moveToScope(box, (scope) => `${scope}9`);
    box.config({ turn_timeout_s: 0.1 });
    expect((await box.record("r1")).liveness).toBe("unknown");
    expect((await box.q2c("retry-delivery", "r1")).json.failure_class).toBe("UNKNOWN");
    expect((await box.q2c("retry-delivery", "r1")).json.state).toBe("DELIVERY_FAILED");
    box.mark("go");
    await eventually(() => box.processes().length === 0);
    expect((await box.q2c("send", "--join", "r1")).json).toMatchObject({ state: "ACKED", reply: "done" });
    expect(box.launches()).toHaveLength(1);
  });

  test("a stranger that has the turn's old pid is neither waited for nor signalled", async () => {
    const box = sandbox();
    await kill(await midTurn(box));
    process.kill(-box.launches()[0].group, "SIGKILL");
    const stranger = box.spawn("/bin/sh", ["-c", "exec sleep 600"]).child;
    writeFileSync(handoffFile(box, "r1", "request-1.status"), `claimed ${stranger.pid}\n`);
    expect((await box.q2c("cancel", "r1")).json.inflight_cancelled).toBe(false);
    expect(box.processes()).toContain(stranger.pid);
  });
});

describe("expiry and notices", () => {
  test("expire stops the turn of a handoff that nobody drives", async () => {
    const box = sandbox();
    await kill(await midTurn(box, ["--expires", "6s"]));
    await eventually(async () => (await box.q2c("expire")).json.expired[0] === "r1");
    expect(box.processes()).toEqual([]);
    expect((await box.q2c("trace", "r1")).json._timeline.slice(-3)).toMatchObject([
      { to_state: "EXPIRED" },
      { ev: "turn_stopped" },
      { ev: "failure_notified", delivered: false },
    ]);
  });

  test("an answer that came before the deadline is collected after it", async () => {
    const box = sandbox();
    await kill(await midTurn(box, ["--expires", "8s"]));
    box.mark("go");
    const { envelope } = await box.record("r1");
    await eventually(() => Date.now() > Date.parse(envelope.expires_at));
    expect((await box.q2c("expire")).json).toEqual({ expired: [], checked: 1 });
    expect((await box.q2c("send", "--join", "r1")).json.reply).toBe("done");
  });

  test.each([
    ['{"is_error":false,"subtype":"success","rid":"r1"}', 0, true],
    ['{"is_error":false,"subtype":"success","rid":"other"}', 0, false],
    ['{"is_error":false,"subtype":"success","rid":"r1"}', 1, false],
  ])("a notifier that prints %s and exits %i is delivered: %s", async (receipt, status, delivered) => {
    const box = sandbox();
    const script = `echo "$1|$2|$Q2C_NOTIFY_RID|$Q2C_NOTIFY_CLASS" >>../told; cat "$Q2C_NOTIFY_FILE" >../note; echo '${receipt}'; exit ${status}`;
    box.config({ notification_cmd: ["sh", "-c", script, "sh", "{request_id}", "is {failure_class}"] });
    await box.run(["send", "--to", "inproc", "--payload", "private", "--request-id", "r1"], {
      env: { Q2C_LB_MODE: "no-ack" },
    });
    await box.q2c("recover");
    expect(box.lines("told")).toEqual(["r1|is ATTRIBUTION_FAILED|r1|ATTRIBUTION_FAILED"]);
    expect(box.lines("note").join()).toMatch(/BIND_NOT_ECHOED(?!.*private)/);
    expect((await box.q2c("trace", "r1")).json._timeline.at(-1)).toMatchObject({ ev: "failure_notified", delivered });
  });

  test("a notice that a crash cut off is sent by recover", async () => {
    const box = sandbox();
    box.config({ notification_cmd: ["sh", "-c", "kill -9 $PPID"] });
    expect(
      (
        await box.run(["send", "--to", "inproc", "--payload", "x", "--request-id", "r1"], {
          env: { Q2C_LB_MODE: "no-ack" },
        })
      ).signal,
    ).toBe("SIGKILL");
    box.config({});
    appendFileSync(handoffFile(box, "r1", "events.jsonl"), '{"seq":7,"at":"20');
    expect((await box.q2c("recover")).json.actions).toMatchObject([{ action: "notified" }]);
    expect((await box.q2c("trace", "r1")).json._timeline.at(-1).ev).toBe("failure_notified");
  });
});
