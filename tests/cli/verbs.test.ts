import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox, snapshot } from "../harness";

const send = (box, id, ...flags) => box.q2c("send", "--to", "inproc", "--payload", "x", "--request-id", id, ...flags);
const READERS = [
  ["version"],
  ["adapters"],
  ["doctor"],
  ["list"],
  ["sessions", "list"],
  ["inspect", "r1"],
  ["trace", "r1"],
];

test("the home is --home on either side of the verb, else Q2C_HOME, else ~/.q2c", async () => {
  const box = sandbox();
  const homeOf = async (args, env) => (await box.run(args, { env })).json.home;
  expect([
    await homeOf(["--home", "a", "version"]),
    await homeOf(["version", "--home", "b"]),
    await homeOf(["--version"]),
    await homeOf(["version"], { Q2C_HOME: "" }),
  ]).toEqual([join(box.work, "a"), join(box.work, "b"), box.home, join(box.env.HOME, ".q2c")]);
  await box.session("inproc", "here");
  expect((await box.q2c("sessions", "list", "--home", "a")).json).toEqual([]);
});

test("verbs that only read create nothing and change nothing", async () => {
  const box = sandbox();
  const codes = async () => (await Promise.all(READERS.map((args) => box.run(args)))).map(({ code }) => code);
  expect(await codes()).toEqual([0, 0, 0, 0, 0, 1, 3]);
  expect([
    (await box.q2c("list")).json.ledger,
    (await box.q2c("trace", "r1")).json.trace,
    existsSync(box.home),
  ]).toEqual(["ABSENT", "TRACE_ABSENT", false]);
  await send(box, "r1", "--no-wait");
  const before = snapshot(box.home);
  expect(await codes()).toEqual([0, 0, 0, 0, 0, 0, 0]);
  expect(snapshot(box.home)).toEqual(before);
  expect([(await box.q2c("inspect", "r2")).json.record, (await box.q2c("trace", "r2")).json.trace]).toEqual([
    null,
    "NOT_OBSERVED",
  ]);
  expect(await box.q2c("inspect", "r1", "--reply")).toMatchObject({ code: 1, stdout: "" });
});

test("init writes default settings once, and installs the skill without overwriting", async () => {
  const box = sandbox();
  const first = (await box.q2c("init", "--skill", "claude")).json;
  expect(first).toMatchObject({
    status: "ok",
    existing: false,
    skill: { installed: true, path: join(box.env.HOME, ".claude/skills/q2c/SKILL.md") },
  });
  expect(JSON.parse(readFileSync(first.config, "utf8"))).toMatchObject({ delivery_attempts_max: 2, live: false });
  expect(readFileSync(first.skill.path, "utf8")).toMatch(/^---\nname: q2c\n/);
  box.write(first.skill.path, "mine");
  expect((await box.q2c("init", "--skill", "claude")).json).toMatchObject({
    existing: true,
    skill: { installed: false },
  });
  expect(readFileSync(first.skill.path, "utf8")).toBe("mine");
});

test("binding keeps the logical id and the old bindings, and never widens the access", async () => {
  const box = sandbox();
  const session_id = await box.session("inproc", "reviewer");
  expect((await box.q2c("send", "--to", "reviewer", "--payload", "x")).json.access).toBe("read");
  expect((await box.q2c("sessions", "bind", "--session", session_id, "--provider", "p2")).json).toEqual({
    session_id,
    provider_session_id: "p2",
    bindings: 2,
  });
  const [{ bindings }] = (await box.q2c("sessions", "list")).json;
  expect(bindings).toMatchObject([
    { until: bindings[1].since },
    { provider_session_id: "p2", until: "", reason: "manual bind" },
  ]);
  expect((await box.q2c("send", "--to", "reviewer", "--payload", "x")).json.access).toBe("read");
  await box.session("inproc", "adopted", "--provider", "p3");
  expect((await box.q2c("send", "--to", "adopted", "--payload", "x")).json.access).toBe("inherit");
});

test("list filters by state, session, age and count", async () => {
  const box = sandbox();
  await box.session("inproc", "reviewer");
  await box.run(["send", "--batch", "-"], {
    input: JSON.stringify({
      receiver: "reviewer",
      payload: "x",
      request_id: "old",
      created_at: "2020-01-01T00:00:00Z",
    }),
  });
  await send(box, "queued", "--no-wait");
  await send(box, "dropped", "--no-wait");
  await send(box, "new");
  await box.q2c("cancel", "dropped");
  const ids = async (...flags) => Object.keys((await box.q2c("list", ...flags)).json.records);
  expect((await box.q2c("list")).json).toMatchObject({
    ledger: "ok",
    counts_by_state: { ACKED: 2, QUEUED: 1, CANCELLED: 1 },
    in_flight: ["queued"],
  });
  expect(await ids("--state", "acked,queued")).toEqual(["new", "queued", "old"]);
  expect(await ids("--session", "reviewer")).toEqual(["old"]);
  expect(await ids("--since", "1d")).toEqual(["new", "dropped", "queued"]);
  expect(await ids("--limit", "1")).toEqual(["new"]);
  expect(await box.q2c("cancel", "dropped")).toMatchObject({
    code: 1,
    json: { status: "already-terminal", state: "CANCELLED" },
  });
});

test("recover delivers what was only queued", async () => {
  const box = sandbox();
  await box.session("inproc", "author");
  await send(box, "r1", "--from", "author", "--no-wait");
  expect((await box.q2c("recover")).json).toEqual({
    home: box.home,
    recovered: ["r1"],
    actions: [{ request_id: "r1", action: "delivered", state: "ACKED" }],
  });
});

test("doctor reports unknown settings, missing CLIs, logins and a CLI that hangs, and still exits 0", async () => {
  const box = sandbox();
  const qoder = box.write("qoder", `#!/bin/sh\n[ "$1" = status ] && echo '{"logged_in":false}' || echo 1.2.3\n`, 0o755);
  box.config({ colour: 1, adapters: { qoder: { cmd: qoder, typo: 1 }, claude: { cmd: ["sh", "-c", "sleep 600"] } } });
  const { code, json } = await box.run(["doctor"], { env: { Q2C_CRED_TIMEOUT: "5" } });
  expect({ code, ...json }).toMatchObject({
    code: 0,
    home_writable: true,
    config: { unknown_keys: ["colour", "adapters.qoder.typo"] },
    adapters: {
      codex: { found: false },
      qoder: { version: "1.2.3", credential: "UNAVAILABLE" },
      claude: { credential: "UNKNOWN" },
      loopback: { credential: "READY" },
    },
  });
  expect(box.processes()).toEqual([]);
  expect(
    (await box.q2c("adapters")).json.adapters.filter(({ configured }) => configured).map(({ name }) => name),
  ).toEqual(["claude", "qoder"]);
});
