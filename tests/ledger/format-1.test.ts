import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sealLines } from "../../src/ledger/journal";
import { FIXTURES, repository, sandbox, sha256, snapshot } from "../harness";

const STATES = {
  acked: "ACKED",
  modelled: "ACKED",
  fresh: "ACKED",
  parked: "DELIVERY_FAILED",
  unjoined: "RESPONDED",
  cancelled: "CANCELLED",
  queued: "QUEUED",
};

function releasedHome() {
  const box = sandbox();
  mkdirSync(box.home);
  execFileSync("tar", ["-xzf", join(FIXTURES, "format-1-home.tar.gz"), "--no-same-owner", "-C", box.home]);
  const repeat = (id, ...flags) =>
    box.run(["send", "--payload", `Payload of ${id}`, "--idem", `key-${id}`, ...flags], { cwd: "/" });
  const turns = () => Object.keys(snapshot(box.home)).filter((path) => path.endsWith(".stdin"));
  return { box, repeat, turns };
}

test("a home of format 1 opens whole, and reading it changes nothing", async () => {
  const { box } = releasedHome();
  const before = snapshot(box.home);
  expect((await box.q2c("doctor")).json).toMatchObject({ problems: [], checked: { handoffs: 7 } });
  expect((await box.q2c("list")).json.records).toEqual(STATES);
  for (const [id, state] of Object.entries(STATES)) {
    expect(await box.record(id)).toMatchObject({ state, envelope: { payload: `Payload of ${id}` } });
    for (const format of ["json", "text", "jsonl", "mermaid", "otlp"])
      expect(await box.q2c("trace", id, "--format", format)).toMatchObject({ code: 0, stderr: "" });
  }
  expect((await box.q2c("inspect", "acked", "--reply")).stdout).toMatch(/^loopback received \d+ bytes\n$/);
  expect((await box.q2c("inspect", "purged")).json).toMatchObject({ purged: true, state: "ACKED" });
  expect((await box.q2c("sessions", "list")).json).toMatchObject([
    { label: "author", role: "sender" },
    { label: "reviewer", provider_session_id: expect.stringMatching(/^lb-/) },
    { label: "bound", provider_session_id: "lb-mine" },
    { label: "" },
  ]);
  expect(snapshot(box.home)).toEqual(before);
});

test("the keyed repeats of a format 1 home launch nothing", async () => {
  const { repeat, turns } = releasedHome();
  const before = turns();
  for (const [id, code, state, ...flags] of [
    ["acked", 0, "ACKED", "--to", "reviewer", "--from", "author"],
    ["modelled", 0, "ACKED", "--to", "reviewer", "--model", "large", "--access", "write"],
    ["fresh", 0, "ACKED", "--to", "loopback"],
    ["unjoined", 0, "ACKED", "--to", "reviewer"],
    ["purged", 0, "ACKED", "--to", "reviewer"],
    ["parked", 1, "DELIVERY_FAILED", "--to", "reviewer"],
    ["cancelled", 1, "CANCELLED", "--to", "reviewer"],
    ["queued", 0, "QUEUED", "--to", "reviewer", "--no-wait"],
  ])
    expect(await repeat(id, ...flags)).toMatchObject({
      code,
      json: { status: "duplicate_suppressed", request_id: id, state },
    });
  expect(turns()).toEqual(before);
});

test("what a format 1 home left open can be finished, in the sessions that it had", async () => {
  const { box } = releasedHome();
  const bindings = async () => (await box.q2c("sessions", "list")).json.map((session) => session.provider_session_id);
  const before = await bindings();
  expect((await box.q2c("send", "--join", "queued")).json.state).toBe("ACKED");
  expect((await box.q2c("retry-delivery", "parked")).json.state).toBe("ACKED");
  expect(await bindings()).toEqual(before);
  expect((await box.q2c("doctor")).json.problems).toEqual([]);
});

test("a format 1 home lists its subjects, and is marked format 2 by the first write and not before", async () => {
  const { box } = releasedHome();
  const format = () => JSON.parse(readFileSync(join(box.home, "store/format.json"), "utf8")).format;
  const subjects = async () =>
    (await box.q2c("list", "--grep", "payload of")).json.rows.map(({ subject }) => subject).sort();
  const expected = Object.keys(STATES)
    .map((id) => `Payload of ${id}`)
    .sort();
  expect([await subjects(), format()]).toEqual([expected, 1]);
  await box.q2c("send", "--to", "bound", "x");
  expect([await subjects(), format(), (await box.q2c("doctor")).code]).toEqual([expected, 2, 0]);
});

test("a format 1 session keeps its access and the directory of its first turn, and its keys hold their terms", async () => {
  const { box, repeat } = releasedHome();
  const sendTo = async (to) => (await box.q2c("send", "--to", to, "x")).json;
  expect(await sendTo("reviewer")).toMatchObject({ state: "ACKED", access: "read", workspace: "/" });
  expect(await sendTo("bound")).toMatchObject({ access: "inherit", workspace: box.work });
  expect((await repeat("modelled", "--to", "reviewer", "--model", "large")).error.code).toBe("IDEMPOTENCY_CONFLICT");
});

test("a format 1 session whose first turn was in one project is refused from another", async () => {
  const box = sandbox();
  const [a, b] = [await repository(box, "a"), await repository(box, "b")];
  const id = await box.session("inproc", "reviewer");
  await box.run(["send", "--to", "reviewer", "x"], { cwd: a });
  // Format 1 kept neither a project nor a place with the session.
  const path = join(box.home, "store/sessions", sha256(id).slice(0, 32));
  const entries = readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const old = entries.map(({ at, profile, bind, proven }) => ({
    at,
    profile: profile && { ...profile, project: undefined },
    bind,
    proven,
  }));
  box.write(path, sealLines(old).text);
  expect((await box.run(["send", "--to", "reviewer", "x"], { cwd: b })).error).toMatchObject({
    code: "WRONG_PROJECT",
    detail: expect.stringContaining(a),
  });
  expect((await box.run(["send", "--to", "reviewer", "x"], { cwd: join(a, "sub") })).json.workspace).toBe(a);
});
