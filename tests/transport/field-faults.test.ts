import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, eventually, FIXTURES, kill, midTurn, SLOW_AGENT, sandbox, snapshot } from "../harness";

const SEND = ["send", "--to", "qoder", "--payload", "work"];

async function sendTo(code, settings = {}) {
  const box = sandbox();
  box.agent(code);
  box.config(settings);
  return { box, ...(await box.q2c(...SEND)) };
}

describe("what goes to the agent", () => {
  test("q2c's own stdin may stay open while the agent reads its stdin to the end", async () => {
    const box = sandbox();
    box.agent();
    expect((await box.run(SEND, { input: null })).json.state).toBe("ACKED");
  });

  test("a 200 KB payload and a 200 KB reply travel byte for byte, and never in argv", async () => {
    const box = sandbox();
    const payload = "päyload 界\r\n".repeat(15_000);
    box.agent("reply(isResult ? 'ok' : 'réply\\t '.repeat(25000) + 'end')");
    await box.session("qoder", "author");
    const { json } = await box.run(["send", "--from", "author", "--to", "qoder", "--payload-file", "-"], {
      input: payload,
    });
    const [request, result] = box.launches();
    expect(json).toMatchObject({ state: "ACKED", reply: `${"réply\t ".repeat(25_000)}end` });
    expect(request.text).toContain(payload);
    expect(result.text).toContain(json.reply);
    expect(request.args.join(" ")).not.toContain("päyload");
  });

  test.each(["a\r\nb\r\n", "🙂 你好", "$(touch x) `id`", "--help", "--home", "-V", "/clear", "  padded  \n\n"])(
    "the payload %j arrives unchanged, below a header",
    async (payload) => {
      const box = sandbox();
      box.agent();
      expect((await box.q2c("send", "--to", "qoder", "--payload", payload)).code).toBe(0);
      const { text } = box.launches()[0];
      expect(text).toMatch(/^\[q2c\] /);
      expect(text.slice(text.indexOf("\n") + 1, text.indexOf("\n[q2c] End"))).toBe(payload);
    },
  );
});

describe("answers that are not to be trusted park after one launch", () => {
  test.each([
    [
      "is_error with the cause on stderr",
      "console.error('model melted'); print(frame('', { is_error: true }))",
      { reason_code: "RECEIVER_REPORTS_FAILURE", why: expect.stringContaining("model melted") },
    ],
    [
      "an API error as the text of a success",
      "print(frame('[API Error: 401]'))",
      { reason_code: "BIND_NOT_ECHOED", why: expect.stringContaining("[API Error: 401]") },
    ],
    [
      "an earlier handoff's reply",
      "print(frame('old\\nQ2C-BIND: 0123456789abcdef'))",
      { failure_class: "ATTRIBUTION_FAILED" },
    ],
    ["the bind line in mid-sentence", "print(frame('I saw ' + bind + ' there'))", { reason_code: "BIND_NOT_ECHOED" }],
    [
      "a last JSON line cut short",
      "fs.writeSync(1, JSON.stringify(frame(bind)).slice(0, -9))",
      { reason_code: "NO_STRUCTURED_RECORD" },
    ],
    [
      "a whole record and then one cut short",
      "reply('a'); fs.writeSync(1, '{\"type\":\"resu')",
      { reason_code: "NO_STRUCTURED_RECORD" },
    ],
    [
      "death by a signal after a good answer",
      "reply('a'); process.kill(process.pid, 'SIGKILL')",
      { reason_code: "NONZERO_EXIT" },
    ],
    [
      "a logged-out agent",
      "print(frame('Not logged in · Please run /login', { is_error: true })); process.exit(1)",
      { failure_class: "CREDENTIAL_UNAVAILABLE" },
    ],
  ])("%s", async (_, code, expected) => {
    const { box, json, code: exit } = await sendTo(code);
    expect({ exit, ...json }).toMatchObject({ exit: 1, state: "DELIVERY_FAILED", ...expected, pump: expected });
    expect(json.reply).toBeUndefined();
    await box.q2c("recover");
    await box.q2c("send", "--join", json.request_id);
    expect(box.launches()).toHaveLength(1);
  });

  test("a resume that answers from another session leaves the binding as it was", async () => {
    const box = sandbox();
    box.agent("reply('done', { session_id: 'someone-else' })");
    await box.session("qoder", "reviewer", "--provider", "mine");
    const { json } = await box.q2c("send", "--to", "reviewer", "--payload", "work");
    expect(json.reason_code).toBe("SESSION_IDENTITY_MISMATCH");
    expect((await box.q2c("sessions", "list")).json).toMatchObject([
      { provider_session_id: "mine", bindings: [{ until: "" }] },
    ]);
  });
});

describe("untidy answers that are still answers", () => {
  test.each([
    [
      "an older bind line quoted before the right one",
      "reply('Q2C-BIND: 0123456789abcdef')",
      "Q2C-BIND: 0123456789abcdef",
    ],
    ["a bind line in bold", "print(frame('done\\n\\n**' + bind + '**'))", "done"],
    ["a bind line in backticks", "print(frame('done\\r\\n`' + bind + '`\\r\\n'))", "done"],
    ["a bind line in a code fence", "print(frame('done\\n```text\\n' + bind + '\\n```'))", "done"],
    [
      "a bind line inside the answer's own code fence",
      "print(frame('```\\ncode\\n' + bind + '\\n```'))",
      "```\ncode\n```",
    ],
    [
      "banners around the JSON",
      "print('Welcome! {v2}'); reply('done'); print('{ update available }'); fs.writeSync(1, 'bye')",
      "done",
    ],
    ["a record with no newline after it", "fs.writeSync(1, JSON.stringify(frame('done\\n' + bind)))", "done"],
    ["a raw U+2028", "reply('a\\u2028b')", "a\u2028b"],
    [
      "a character split across two writes",
      "const b = Buffer.from(JSON.stringify(frame('界\\n' + bind)) + '\\n'); const at = b.indexOf('界') + 1; fs.writeSync(1, b.subarray(0, at)); setTimeout(() => fs.writeSync(1, b.subarray(at)), 300)",
      "界",
    ],
    [
      "a grandchild that keeps stdout open",
      "cp.spawn('sleep', ['600'], { stdio: 'inherit' }).unref(); reply('done')",
      "done",
    ],
  ])("%s", async (_, code, reply) => {
    expect((await sendTo(code)).json).toMatchObject({ state: "ACKED", reply });
  });

  test.each([
    ["progress frames", "(JSON.stringify({ type: 'progress', text: 'x'.repeat(1000) }) + '\\n').repeat(1000)"],
    ["one endless line", "'{\"a\":\"'.padEnd(1e6, 'x')"],
  ])("500 MB of %s is read in under 150 MB", async (_, block) => {
    const box = sandbox();
    box.agent(`const block = ${block}; for (let i = 0; i < 500; i++) fs.writeSync(1, block); print(''); reply('done')`);
    const { json, stderr } = await box.spawn(process.execPath, ["-r", join(FIXTURES, "report-usage.cjs"), BIN, ...SEND])
      .done;
    expect(json.state).toBe("ACKED");
    expect(JSON.parse(stderr.trim().split("\n").at(-1)).peak_mb).toBeLessThan(150);
  });
});

describe("agents that will not stop", () => {
  test.each([
    ["prints its result and never exits", "reply('kept')", { exit_grace_s: 0.3 }, "exit_grace_s"],
    [
      "prints it without a newline and never exits",
      "fs.writeSync(1, JSON.stringify(frame('kept')))",
      { exit_grace_s: 0.3 },
      "exit_grace_s",
    ],
    ["runs too long", "reply('kept')", { turn_timeout_s: 5, exit_grace_s: 600 }, "turn_timeout_s"],
  ])("one that %s is stopped and parked, and its text is kept", async (_, code, settings, limit) => {
    const { box, json } = await sendTo(`${code}; await until('never')`, settings);
    expect(json).toMatchObject({
      state: "DELIVERY_FAILED",
      failure_class: "PROCESS_TIMEOUT",
      why: expect.stringContaining(limit),
    });
    expect(readFileSync((await box.record(json.request_id)).unverified_reply, "utf8")).toContain("kept");
    expect(box.processes()).toEqual([]);
  });

  test("a cancel leaves nothing of a group whose grandchild ignores SIGTERM", async () => {
    const box = sandbox();
    const send = await midTurn(
      box,
      [],
      `cp.spawn('sh', ['-c', 'trap "" TERM; : >"$SANDBOX/started"; while :; do sleep 1; done']); await until('never')`,
    );
    expect((await box.q2c("cancel", "r1")).json).toEqual({
      request_id: "r1",
      status: "cancelled",
      state: "CANCELLED",
      inflight_cancelled: true,
    });
    expect(await send.done).toMatchObject({ code: 1, json: { state: "CANCELLED" } });
    expect(box.processes()).toEqual([]);
  });

  test("a deadline that passes mid-turn expires that handoff alone", async () => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    const other = box.q2c(...SEND);
    expect(await box.q2c(...SEND, "--expires", "1s")).toMatchObject({ code: 1, json: { state: "EXPIRED" } });
    box.mark("go");
    expect((await other).json.state).toBe("ACKED");
    expect(box.processes()).toEqual([]);
  });
});

describe("races", () => {
  test("20 sends with one key make one launch and all print its reply", async () => {
    const box = sandbox();
    box.agent("reply('answer ' + process.pid)");
    const results = await Promise.all(Array.from({ length: 20 }, () => box.q2c(...SEND, "--idem", "k")));
    expect(box.launches()).toHaveLength(1);
    expect(results.map(({ code, json }) => [code, json?.reply])).toEqual(
      Array(20).fill([0, `answer ${box.launches()[0].pid}`]),
    );
    expect(results.filter(({ json }) => json.status === "created")).toHaveLength(1);
    expect((await box.q2c("sessions", "list")).json).toHaveLength(1);
  });

  test("16 sessions created at once are 16 sessions, and 16 with one label are one", async () => {
    const box = sandbox();
    const create = (label) =>
      Promise.all(
        Array.from({ length: 16 }, (_, index) =>
          box.q2c("sessions", "create", "--adapter", "loopback", "--label", label(index)),
        ),
      );
    await create((index) => `s${index}`);
    expect((await create(() => "same")).filter(({ error }) => error?.code === "SESSION_EXISTS")).toHaveLength(15);
    expect((await box.q2c("sessions", "list")).json).toHaveLength(17);
  });
});

describe("kills", () => {
  test.each([
    ["SIGKILL", ["send", "--join", "r1"]],
    ["SIGTERM", ["recover"]],
    ["SIGHUP", [...SEND, "--idem", "k"]],
  ])("after %s mid-turn, %j collects the answer from one launch", async (signal, collect) => {
    const box = sandbox();
    expect((await kill(await midTurn(box, ["--idem", "k"]), signal)).signal).toBe(signal);
    expect((await box.record("r1")).liveness).toBe("alive");
    box.mark("go");
    expect((await box.run(collect, { env: { Q2C_LIVE: "" } })).code).toBe(0);
    expect((await box.q2c("inspect", "r1", "--reply")).stdout).toBe("done\n");
    expect(box.launches()).toHaveLength(1);
  });

  test("when q2c and the agent are both killed, it shows as gone and parks as UNKNOWN", async () => {
    const box = sandbox();
    await kill(await midTurn(box));
    process.kill(-box.launches()[0].group, "SIGKILL");
    await eventually(async () => (await box.record("r1")).liveness === "gone");
    expect((await box.q2c("recover")).json.actions).toMatchObject([{ request_id: "r1", action: "parked" }]);
    expect(await box.record("r1")).toMatchObject({ state: "DELIVERY_FAILED", failure_class: "UNKNOWN" });
    await box.q2c("recover");
    expect(box.launches()).toHaveLength(1);
  });

  test("a kill in the result leg is finished without the receiver", async () => {
    const box = sandbox();
    await box.session("qoder", "author");
    await kill(await midTurn(box, ["--from", "author"], `if (isResult) { ${SLOW_AGENT} } else reply('done')`));
    box.mark("go");
    expect((await box.q2c("recover")).json.recovered).toEqual(["r1"]);
    expect((await box.record("r1")).state).toBe("ACKED");
    expect(box.launches().map(({ isResult }) => isResult)).toEqual([false, true]);
  });
});

describe("the caller's mistakes and surroundings", () => {
  test.each([
    ["--to", "loopbak", "--from", "author"],
    ["--to", "loopback", "--from", "auhtor"],
  ])("a mistyped address (%s %s %s %s) does not use up its key", async (...mistyped) => {
    const box = sandbox();
    await box.session("loopback", "author");
    const before = snapshot(box.home);
    const { code, error } = await box.q2c("send", ...mistyped, "--payload", "x", "--idem", "k");
    expect({ code, error }).toMatchObject({
      code: 2,
      error: { code: "NO_SUCH_SESSION", detail: expect.stringMatching(/did you mean "(loopback|author)"/) },
    });
    expect(snapshot(box.home)).toEqual(before);
    expect(
      (await box.q2c("send", "--to", "loopback", "--from", "author", "--payload", "x", "--idem", "k")).json,
    ).toMatchObject({ status: "created", state: "ACKED" });
  });

  test("ids that look like paths, or differ only in case, are separate handoffs inside the home", async () => {
    const box = sandbox();
    const ids = ["a/../../../x", "Case", "case", "交接-1"];
    const outside = readdirSync(box.root);
    for (const id of ids) await box.q2c("send", "--to", "inproc", "--payload", id, "--request-id", id);
    for (const id of ids) expect((await box.record(id)).envelope.payload).toBe(id);
    expect(readdirSync(box.root).sort()).toEqual([...outside, "home"].sort());
    expect(readdirSync(join(box.home, "store/handoffs"))).toHaveLength(4);
  });

  test.runIf(process.platform === "linux").each([
    ["read-only", 'mount --bind "$Q2C_HOME" "$Q2C_HOME" && mount -o remount,bind,ro "$Q2C_HOME"', "HOME_NOT_WRITABLE"],
    [
      "on a full disk",
      'cp -a "$Q2C_HOME" ../copy && mount -t tmpfs -o size=1m none "$Q2C_HOME" && cp -a ../copy/. "$Q2C_HOME" && ! cat /dev/zero >"$Q2C_HOME/fill" 2>/dev/null',
      "DISK_FULL",
    ],
  ])("a home that is %s gives a clear error before any launch, and old records stay", async (_, setUp, code) => {
    const box = sandbox();
    box.agent();
    await box.q2c("send", "--to", "inproc", "--payload", "old", "--request-id", "old");
    const script = box.write(
      "mounted.sh",
      `(PATH=/usr/bin:/bin; ${setUp}) || exit; q2c ${SEND.join(" ")}; echo $?; q2c inspect old --reply`,
    );
    const { stdout, error } = await box.shell(`/usr/bin/unshare --map-root-user --mount sh ${script}`);
    expect(stdout).toMatch(/^1\nloopback received/);
    expect(error.code).toBe(code);
    expect(box.launches()).toEqual([]);
  });

  test("a workspace deleted before delivery parks the handoff, naming it", async () => {
    const box = sandbox();
    box.agent();
    box.write("gone/file", "");
    await box.q2c(...SEND, "--workspace", "gone", "--no-wait", "--request-id", "r1");
    rmSync(join(box.work, "gone"), { recursive: true });
    expect((await box.q2c("send", "--join", "r1")).json).toMatchObject({
      state: "DELIVERY_FAILED",
      why: expect.stringContaining(join(box.work, "gone")),
    });
    expect(existsSync(join(box.root, "launches.jsonl"))).toBe(false);
  });

  test.each(["json", "text", "jsonl", "mermaid"])(
    "a reader that leaves early gets no stack trace from --format %s",
    async (format) => {
      const box = sandbox();
      await box.q2c("send", "--to", "inproc", "--payload", "x", "--request-id", "r1");
      const trace = box.start(["trace", "r1", "--format", format]);
      trace.child.stdout.destroy();
      expect(await trace.done).toMatchObject({ code: 0, stderr: "" });
      expect(await box.shell(`q2c trace r1 --format ${format} | head -1`)).toMatchObject({
        stderr: "",
        stdout: expect.stringMatching(/^.+\n$/),
      });
    },
  );
});
