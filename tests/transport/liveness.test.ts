import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, FIXTURES, kill, midTurn, SLOW_AGENT, sandbox } from "../harness";

const SEND = ["send", "--to", "qoder", "--payload", "work", "--request-id", "r1"];
const preload = (box, name) => ({ NODE_OPTIONS: `${box.env.NODE_OPTIONS ?? ""} --require ${join(FIXTURES, name)}` });
const STUBBORN = `'trap "" TERM; : >"$SANDBOX/started"; while :; do sleep 1; done'`;

describe("what q2c cannot see is unknown", () => {
  test("with ps and sysctl refused, a live turn is neither gone nor launched again", async () => {
    const box = sandbox();
    await kill(await midTurn(box));
    const env = { ...preload(box, "as-macos.cjs"), REFUSE_PS: "1" };
    expect((await box.run(["inspect", "r1"], { env })).json.liveness).toBe("unknown");
    expect((await box.run(["retry-delivery", "r1", "--timeout", "1s"], { env })).json.pump.status).toBe("in_flight");
    box.mark("go");
    expect([(await box.run(["send", "--join", "r1"], { env })).json.reply, box.launches().length]).toEqual(["done", 1]);
  });

  test("a q2c that is refused them still sends, and stops its own turn on Ctrl-C", async () => {
    const box = sandbox();
    Object.assign(box.env, preload(box, "as-macos.cjs"), { REFUSE_PS: "1" });
    expect((await box.q2c("send", "--to", "loopback", "x")).json.state).toBe("ACKED");
    expect((await kill(await midTurn(box), "SIGINT")).json.state).toBe("CANCELLED");
    expect(box.processes()).toEqual([]);
  });

  test.runIf(process.platform === "linux" && !process.env.PROCESS_TABLE)(
    "so it is in a pid namespace that has no /proc of its own",
    async () => {
      const box = sandbox();
      box.agent(SLOW_AGENT);
      const script = box.write(
        "inside.sh",
        `q2c ${SEND.join(" ")} & until [ -e ../started ]; do sleep 0.05; done; kill -9 $!
      q2c retry-delivery r1 --timeout 1s >/dev/null; q2c inspect r1; : >../go; q2c send --join r1 --reply >&2`,
      );
      const { json, stderr } = await box.shell(`/usr/bin/unshare --map-root-user --pid --fork sh ${script}`);
      expect([json.liveness, stderr, box.launches().length]).toEqual(["unknown", expect.stringMatching(/done\n$/), 1]);
    },
  );
});

describe("a laptop", () => {
  test("a turn whose q2c is suspended is collected, its session is free, and that q2c prints the reply when it wakes", async () => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    await box.session("qoder", "reviewer");
    const send = (id) => box.start(["send", "--to", "reviewer", "--payload", "x", "--request-id", id]);
    const first = send("r1");
    await eventually(async () => (await box.record("r1"))?.state === "STARTED");
    first.child.kill("SIGSTOP");
    box.mark("go");
    expect([(await send("r2").done).json.state, (await box.q2c("send", "--join", "r1")).json.reply]).toEqual([
      "ACKED",
      "done",
    ]);
    expect([(await kill(first, "SIGCONT")).json.reply, box.launches().length]).toEqual(["done", 2]);
  });

  test("eight hours of sleep count nothing towards turn_timeout_s", async () => {
    const box = sandbox();
    Object.assign(box.env, preload(box, "sleeping-laptop.cjs"));
    const send = await midTurn(box, ["--timeout", "1d"]);
    box.mark("slept");
    await eventually(async () =>
      (await box.q2c("trace", "r1")).json._timeline.some(({ ev }) => ev === "progress" || ev === "stopping"),
    );
    box.mark("go");
    expect((await send.done).json.state).toBe("ACKED");
  });

  test("a whole answer passes although its agent exits 12 s later", async () => {
    const box = sandbox();
    box.agent("reply('done'); setTimeout(() => {}, 12_000)");
    expect((await box.run(SEND)).json).toMatchObject({ state: "ACKED", reply: "done" });
  });

  test.each([1, 2])(
    "an agent that prints without end on descriptor %i is stopped at max_output_mb",
    async (descriptor) => {
      const box = sandbox();
      box.config({ max_output_mb: 8 });
      box.agent(`setInterval(() => fs.writeSync(${descriptor}, 'noise\\n'.repeat(20_000)), 5)`);
      expect((await box.run(SEND)).json).toMatchObject({
        state: "DELIVERY_FAILED",
        why: expect.stringContaining("max_output_mb"),
      });
      expect(box.processes()).toEqual([]);
    },
  );
});

describe("an ending stops all that the turn started, and starts nothing", () => {
  test.each(["cancel", "Ctrl-C", "expiry"])(
    "%s stops a command that has a session of its own and ignores TERM",
    async (ending) => {
      const box = sandbox();
      const send = await midTurn(
        box,
        ending === "expiry" ? ["--expires", "3s"] : [],
        `cp.spawn('sh', ['-c', ${STUBBORN}], { detached: true }); await until('never')`,
      );
      if (ending === "cancel") await box.q2c("cancel", "r1");
      if (ending === "Ctrl-C") send.child.kill("SIGINT");
      await send.done;
      expect(box.processes()).toEqual([]);
    },
  );

  test.skipIf(process.env.PROCESS_TABLE)("cancel also finds one whose parent has gone", async () => {
    const box = sandbox();
    const daemon = `cp.spawnSync('sh', ['-c', 'sh -c "$0" >/dev/null 2>&1 &', ${STUBBORN}], { detached: true })`;
    const send = await midTurn(box, [], `${daemon}; await until('never')`);
    await box.q2c("cancel", "r1");
    await send.done;
    expect(box.processes()).toEqual([]);
  });

  test("cancel also cancels the handoffs that the turn sent", async () => {
    const box = sandbox();
    const child = "q2c('send', '--to', 'qoder', '--payload', 'x', '--request-id', 'child', '--detach')";
    const send = await midTurn(box, [], `if (launch === 1) ${child}; else mark('started'); await until('never')`);
    await box.q2c("cancel", "r1");
    await send.done;
    expect((await box.q2c("list")).json.records).toEqual({ r1: "CANCELLED", child: "CANCELLED" });
    await eventually(() => box.processes().length === 0);
  });

  test.each([
    ["Ctrl-C", "CANCELLED"],
    ["the deadline", "EXPIRED"],
    ["cancel", "CANCELLED"],
  ])("after %s during a slow credential probe, the agent is never launched", async (ending, state) => {
    const box = sandbox();
    box.agent();
    box.env.Q2C_CRED_PROBE = 'echo "$KIND" >"$SANDBOX/probing"; sleep 4';
    const send = box.start([...SEND, ...(ending === "the deadline" ? ["--expires", "2s"] : [])]);
    await eventually(() => box.lines("probing").includes("qoder"));
    if (ending === "Ctrl-C") send.child.kill("SIGINT");
    if (ending === "cancel") await box.q2c("cancel", "r1");
    expect([(await send.done).json.state, (await box.q2c("trace", "r1")).json.attempts, box.processes()]).toEqual([
      state,
      [],
      [],
    ]);
  });

  test.each(['{"live": tru', '{"turn_timeout_s": -1}', '{"api_key": "x"}'])(
    "cancel works while config.json is %s",
    async (text) => {
      const box = sandbox();
      await kill(await midTurn(box));
      box.write(join(box.home, "config.json"), text);
      expect([(await box.q2c("cancel", "r1")).json.inflight_cancelled, box.processes()]).toEqual([true, []]);
    },
  );

  test("a cancel while a large reply is being printed agrees with what was printed", async () => {
    const box = sandbox();
    box.agent("reply('x'.repeat(4_000_000))");
    const send = box.start(SEND);
    await new Promise((resume) => send.child.stdout.once("data", () => resume(send.child.stdout.pause())));
    const cancelling = box.q2c("cancel", "r1");
    setTimeout(() => send.child.stdout.resume(), 1000);
    expect([(await send.done).json.state, (await cancelling).json.status, (await box.record("r1")).state]).toEqual([
      "ACKED",
      "already-terminal",
      "ACKED",
    ]);
  });
});

test("a join without Q2C_LIVE waits for the q2c that the send was detached to", async () => {
  const box = sandbox();
  box.agent();
  // That q2c is slow to start, so the join always comes first.
  const slow = box.write(
    "slow.cjs",
    "if (process.argv.includes('driver')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500)",
  );
  await box.run([...SEND, "--detach"], { env: { NODE_OPTIONS: `${box.env.NODE_OPTIONS ?? ""} --require ${slow}` } });
  expect(await box.run(["send", "--join", "r1"], { env: { Q2C_LIVE: "" } })).toMatchObject({
    code: 0,
    json: { reply: "done" },
  });
});
