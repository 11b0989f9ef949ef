import { describe, expect, test } from "vitest";
import { eventually, kill, SLOW_AGENT, sandbox } from "../harness";

describe("one turn at a time", () => {
  test.each([
    ["one logical session", ["a", "a"]],
    ["two sessions bound to one provider session", ["a", "b"]],
  ])("sends to %s never overlap", async (_, labels) => {
    const box = sandbox();
    box.quickAgent();
    for (const label of new Set(labels)) await box.session("qoder", label, "--provider", "shared");
    const send = (index) =>
      box.run(["send", "--to", labels[index % 2], "--payload", "x"], { env: { AGENT_SLEEP: "0.1" } });
    const results = await Promise.all(Array.from({ length: 8 }, (_, index) => send(index)));
    expect(results.map(({ code }) => code)).toEqual(Array(8).fill(0));
    expect(box.lines("turns.log").map((line) => line.split(" ")[0])).toEqual(Array(8).fill(["begin", "end"]).flat());
  });

  test("64 sends to 64 receivers are all in their turns at once", { timeout: 180_000 }, async () => {
    const box = sandbox();
    box.quickAgent();
    const script = `#!/bin/sh\necho in >>"$SANDBOX/arrived"\nuntil [ -e "$SANDBOX/go" ]; do sleep 1; done\nexec "${box.env.Q2C_QODER_CMD}" "$@"\n`;
    box.env.Q2C_QODER_CMD = box.write("barrier.sh", script, 0o755);
    const sends = Array.from({ length: 64 }, () => box.q2c("send", "--to", "qoder", "--payload", "x"));
    await eventually(() => box.lines("arrived").length === 64, 150_000);
    box.mark("go");
    expect((await Promise.all(sends)).map(({ code }) => code)).toEqual(Array(64).fill(0));
  });

  test("a turn whose q2c was killed keeps its session busy, and those behind it resume it in order", async () => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    await box.session("qoder", "reviewer");
    const send = (id, ...flags) =>
      box.start(["send", "--to", "reviewer", "--payload", id, "--request-id", id, ...flags]);
    const first = send("r1");
    await box.marked("started");
    await kill(first);
    expect((await send("r2", "--timeout", "0.2s").done).json).toMatchObject({
      state: "QUEUED",
      why: expect.stringContaining("behind r1"),
    });
    const third = send("r3");
    await new Promise((resume) => third.child.stderr.once("data", resume));
    expect(box.launches()).toHaveLength(1);
    box.mark("go");
    await third.done;
    const launches = box.launches();
    expect(launches.map(({ env, args }) => `${env.Q2C_PARENT} ${args[1]}`)).toEqual([
      "r1 --session-id",
      "r2 -r",
      "r3 -r",
    ]);
    expect(new Set(launches.map(({ session }) => session)).size).toBe(1);
  });

  test("a hung turn whose q2c was killed is stopped at its limit by the send that waits for it", async () => {
    const box = sandbox();
    box.agent(`if (launch === 1) { ${SLOW_AGENT} } else reply('done')`);
    await box.session("qoder", "reviewer");
    const first = box.start(["send", "--to", "reviewer", "--payload", "x", "--request-id", "r1"]);
    await box.marked("started");
    await kill(first);
    box.config({ turn_timeout_s: 5 });
    expect((await box.q2c("send", "--to", "reviewer", "--payload", "x")).json.state).toBe("ACKED");
    expect((await box.record("r1")).failure_class).toBe("PROCESS_TIMEOUT");
  });
});

describe("calling q2c from inside an agent", () => {
  const nested = (target) =>
    `const r = q2c('send', '--to', ${target}, '--payload', 'deeper'); reply(r.status === 0 ? JSON.parse(r.stdout).reply : JSON.parse(r.stderr.trim().split('\\n').at(-1)).code)`;

  test("the agent learns its home, session and parent, and not other agents' sessions", async () => {
    const box = sandbox();
    box.agent();
    const env = { CODEX_THREAD_ID: "t", CLAUDECODE: "1", QODER_AGENT_SDK_X: "1", QODER_SESSION_ID: "s", MINE: "kept" };
    const { json } = await box.run(["send", "--to", "qoder", "--payload", "x"], { env });
    const seen = box.launches()[0].env;
    expect(seen).toMatchObject({
      Q2C_HOME: box.home,
      Q2C_SESSION: json.receiver,
      Q2C_PARENT: json.request_id,
      MINE: "kept",
    });
    expect(Object.keys(env).filter((name) => name in seen)).toEqual(["MINE"]);
  });

  test("a chain records its parents and children, and stops at max_depth", async () => {
    const box = sandbox();
    box.agent(nested("'qoder'"));
    expect((await box.q2c("send", "--to", "qoder", "--payload", "x", "--request-id", "top")).json.reply).toBe(
      "HANDOFF_LOOP",
    );
    expect(box.launches()).toHaveLength(3);
    const top = (await box.q2c("trace", "top")).json;
    expect((await box.q2c("trace", top.child_request_ids[0])).json).toMatchObject({
      parent_request_id: "top",
      who_sent: top.who_received,
    });
    expect((await box.q2c("trace", "top", "--format", "text")).stdout).toMatch(/Children +req-\w+ ACKED/);
  });

  test.each([
    ["itself", ["a"]],
    ["a session that waits on it", ["b", "a"]],
    ["a session that waits on it through another", ["b", "c", "a"]],
  ])("an agent may not wait on %s", async (_, chain) => {
    const box = sandbox();
    box.config({ max_depth: 9 });
    box.agent(nested(`${JSON.stringify(chain)}[launch - 1]`));
    for (const label of "abc") await box.session("qoder", label);
    expect((await box.q2c("send", "--to", "a", "--payload", "x")).json.reply).toBe("HANDOFF_LOOP");
    expect(Object.keys((await box.q2c("list")).json.records)).toHaveLength(chain.length);
  });

  test.each(["Q2C_SESSION", "CODEX_THREAD_ID"])(
    "--from the session named by %s is the caller, with no second turn",
    async (variable) => {
      const box = sandbox();
      const thread = "01a2d6d5-4690-7673-ae9c-d0ccba742641";
      const id = await box.session("codex", "me", "--provider", thread);
      const { json } = await box.run(["send", "--from", "me", "--to", "inproc", "--payload", "x"], {
        env: { [variable]: variable === "Q2C_SESSION" ? id : thread },
      });
      expect(json).toMatchObject({ state: "ACKED", sender: id, ack_by: "caller" });
    },
  );
});
