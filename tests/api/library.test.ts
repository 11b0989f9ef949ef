import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, SLOW_AGENT, sandbox, useLibrary } from "../harness";

const WORK = "to: 'qoder', payload: 'work', requestId: 'r1'";
const WHEN_STARTED = "while (!fs.existsSync('../started')) await new Promise((resume) => setTimeout(resume, 10));";

test("each verb returns what its command prints as JSON, and prints nothing itself", async () => {
  const box = sandbox();
  box.agent();
  await box.session("qoder", "author");
  const sent = await useLibrary(box, `return q2c.send({ ${WORK}, from: 'author' })`);
  expect(sent).toMatchObject({ code: 0, stderr: "", json: { status: "created", state: "ACKED", reply: "done" } });
  for (const [call, line] of [
    [`send({ ${WORK}, from: 'author' })`, "send --to qoder --payload work --request-id r1 --from author"],
    ["join('r1')", "send --join r1"],
    ["trace('r1')", "trace r1"],
    ["trace('none')", "trace none"],
    ["inspect('r1')", "inspect r1"],
    ["inspect('none')", "inspect none"],
    ["list({ state: ['acked'] })", "list --state acked"],
    ["cancel('r1')", "cancel r1"],
    ["recover()", "recover"],
    ["expire({ purgeBefore: '1d' })", "expire --purge-before 1d"],
    ["sessions.list()", "sessions list"],
    ["adapters()", "adapters"],
    ["version()", "version"],
  ])
    expect((await useLibrary(box, `return q2c.${call}`)).json, call).toEqual((await box.run(line.split(" "))).json);
  const { json } = await useLibrary(box, "return [await q2c.reply('r1'), await q2c.exportTrace('r1', 'mermaid')]");
  expect(json).toEqual(["done", (await box.q2c("trace", "r1", "--format", "mermaid")).stdout]);
});

test("sessions, batches, retries, init and doctor work through the library", async () => {
  const { json } = await useLibrary(
    sandbox(),
    `await q2c.init();
     const { session_id } = await q2c.sessions.create({ adapter: 'inproc', label: 'a' });
     const bound = await q2c.sessions.bind({ session: session_id, provider: 'p' });
     const failing = await openQ2c({ env: { ...process.env, Q2C_LB_MODE: 'no-ack' } });
     const batch = await failing.sendBatch({ batch: [{ receiver: 'a', payload: 'x' }, { receiver: 'inproc', payload: 'y' }] });
     return { bound, batch, retried: await q2c.retryDelivery(batch[0].request_id), doctor: await q2c.doctor() }`,
  );
  expect(json).toMatchObject({
    bound: { provider_session_id: "p", bindings: 1 },
    batch: [1, 2].map((line) => ({ line, state: "DELIVERY_FAILED" })),
    retried: { state: "ACKED" },
    doctor: { problems: [], checked: { handoffs: 2 } },
  });
});

test.each([
  ["send({ to: 'loopbak', payload: 'x' })", "NO_SUCH_SESSION", 'did you mean "loopback"'],
  ["send({ to: 'codex', payload: 'x' })", "LIVE_NOT_AUTHORIZED", "Q2C_LIVE"],
  ["send({ to: 'inproc', payload: 'x', acess: 'read' })", "USAGE", '"acess"'],
  ["send({ to: 'inproc', payload: 7 })", "USAGE", '"payload" must be a string'],
  ["send()", "USAGE", "must be an object"],
  ["list({ limit: 0 })", "USAGE", "at least 1"],
  ["trace(7)", "USAGE", "must be a string"],
  ["cancel('r1')", "NO_SUCH_REQUEST", "r1"],
])("%s throws %s, and stores nothing", async (call, code, cause) => {
  const box = sandbox();
  const { json } = await useLibrary(
    box,
    `return q2c.${call}.catch((e) => [e instanceof Q2cError, e.code, e.exitCode, e.sideEffects, e.message])`,
  );
  expect([json, existsSync(box.home)]).toEqual([[true, code, 2, 0, expect.stringContaining(cause)], false]);
});

test("two homes work side by side, each with its own directory and variables", async () => {
  const box = sandbox();
  box.agent("reply(process.env.WHO + ' in ' + process.cwd())");
  for (const name of ["a", "b"]) box.write(`${name}/note`, `from ${name}`);
  const { json } = await useLibrary(
    box,
    `const env = { ...process.env };
     for (const name of Object.keys(env)) delete process.env[name];
     return Promise.all(['a', 'b'].map(async (name) => {
       const one = await openQ2c({ home: '../home-' + name, cwd: name, env: { ...env, WHO: name } });
       const { reply } = await one.send({ to: 'qoder', payloadFile: 'note', requestId: name });
       return [reply, (await one.inspect(name)).record.envelope.payload, (await one.list()).records];
     }))`,
  );
  expect(json).toEqual(
    ["a", "b"].map((name) => [`${name} in ${join(box.work, name)}`, `from ${name}`, { [name]: "ACKED" }]),
  );
});

test("the process gains no handler, and its variables stay as they were", async () => {
  const box = sandbox();
  box.agent("process.exit(1)");
  box.config({ notification_cmd: ["sh", "-c", ":"] });
  const { json } = await useLibrary(
    box,
    `const state = () => [process.eventNames().map((name) => [String(name), process.listenerCount(name)]), { ...process.env }, Error.stackTraceLimit];
     const before = state();
     await q2c.send({ ${WORK} });
     await q2c.cancel('r1');
     await q2c.recover({ rebuild: true });
     await q2c.expire({ purgeBefore: '0s' });
     await q2c.doctor();
     return [before, state()]`,
  );
  expect(json[1]).toEqual(json[0]);
});

test("the turn outlives the process that sent it", async () => {
  const box = sandbox();
  box.agent(SLOW_AGENT);
  const { signal } = await useLibrary(
    box,
    `q2c.send({ ${WORK} }); ${WHEN_STARTED} process.kill(process.pid, 'SIGKILL')`,
  );
  box.mark("go");
  expect([signal, (await box.q2c("send", "--join", "r1")).json.reply, box.launches().length]).toEqual([
    "SIGKILL",
    "done",
    1,
  ]);
});

test.each([
  ["continue", "in_flight", "RESPONDED"],
  ["cancel", "cancelled", "CANCELLED"],
])(
  "an abort with onAbort %s returns %s, the process exits by itself, and the handoff ends %s",
  async (onAbort, status, state) => {
    const box = sandbox();
    box.agent(SLOW_AGENT);
    const { code, json } = await useLibrary(
      box,
      `const controller = new AbortController();
     const sending = q2c.send({ ${WORK}, signal: controller.signal, onAbort: '${onAbort}' });
     ${WHEN_STARTED} controller.abort(); return sending`,
    );
    expect([code, json.pump.status]).toEqual([0, status]);
    box.mark("go");
    await eventually(async () => (await box.record("r1")).state === state);
  },
);

test("a signal that has already aborted throws its reason, and nothing is stored", async () => {
  const box = sandbox();
  const { json } = await useLibrary(
    box,
    "return q2c.send({ to: 'inproc', payload: 'x', signal: AbortSignal.abort('late') }).catch((e) => e)",
  );
  expect([json, existsSync(box.home)]).toEqual(["late", false]);
});

test("a reply is acknowledged only once deliver has taken it", async () => {
  const { json } = await useLibrary(
    sandbox(),
    `const stateNow = async () => (await q2c.trace('r1')).state_now;
     const thrown = await q2c.send({ to: 'inproc', payload: 'x', requestId: 'r1', deliver() { throw new Error('no room') } }).catch((e) => e.message);
     const refused = await q2c.join('r1', { deliver: () => false });
     let during;
     const taken = await q2c.join('r1', { async deliver() { during = await stateNow() } });
     return [thrown, refused.state, during, taken.state, await stateNow()]`,
  );
  expect(json).toEqual(["no room", "RESPONDED", "RESPONDED", "ACKED", "ACKED"]);
});
