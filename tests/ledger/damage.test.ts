import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { handoffFile, sandbox, sha256, snapshot } from "../harness";

const send = (box, id, ...flags) =>
  box.q2c("send", "--to", "inproc", "--payload", "hello", "--request-id", id, "--idem", `key-${id}`, ...flags);
const edit = (from, to) => (path) => writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
const empty = (path) => writeFileSync(path, "");
const remove = (path) => rmSync(path, { recursive: true });
const codes = (box, ...lines) => Promise.all(lines.map(async (line) => (await box.run(line.split(" "))).code));

test.each([
  ["an edited event", "events.jsonl", edit('"RESPONDED"', '"CANCELLED"')],
  ["an emptied log", "events.jsonl", empty],
  ["a garbled log", "events.jsonl", (path) => appendFileSync(path, "\0\0 junk\n")],
  ["a missing log", "events.jsonl", remove],
  ["an edited reply", "request-1.reply", edit("loopback", "LOOPBACK")],
  ["an emptied reply", "request-1.reply", empty],
  ["an edited payload", "payload.txt", edit("h", "j")],
  ["an edited envelope", "envelope.json", edit("handoff", "handout")],
])("%s makes inspect, trace and doctor exit 3, and leaves other handoffs usable", async (_, name, harm) => {
  const box = sandbox();
  await send(box, "r1");
  harm(handoffFile(box, "r1", name));
  expect(await codes(box, "inspect r1", "trace r1")).toEqual([3, 3]);
  expect(await box.q2c("doctor")).toMatchObject({
    code: 3,
    json: {
      problems: expect.arrayContaining([
        { problem: expect.stringContaining(name), mend: expect.stringContaining("backup") },
      ]),
    },
  });
  expect((await send(box, "r2")).code).toBe(0);
});

test("a last line torn by a crash is not damage, before or after the next write", async () => {
  const box = sandbox();
  await send(box, "r1", "--no-wait");
  appendFileSync(handoffFile(box, "r1", "events.jsonl"), '{"seq":3,"at":"2');
  appendFileSync(join(box.home, "store/index"), "\x1e17");
  expect(await codes(box, "inspect r1", "doctor", "list")).toEqual([0, 0, 0]);
  await box.q2c("send", "--join", "r1");
  expect(await codes(box, "inspect r1", "doctor")).toEqual([0, 0]);
  expect((await box.q2c("list")).json.records).toEqual({ r1: "ACKED" });
});

test.each(["events.jsonl", "payload.txt"])(
  "a damaged %s does not stop recover for the rest, and is never sent",
  async (name) => {
    const box = sandbox();
    for (const id of ["bad", "good"]) await send(box, id, "--no-wait");
    empty(handoffFile(box, "bad", name));
    expect(await box.q2c("recover")).toMatchObject({
      code: 3,
      json: { recovered: ["good"], damaged: [expect.stringContaining(name)] },
    });
  },
);

test.each([
  ["an edited index", "index", edit("ACKED", "EXPIRED"), []],
  ["an emptied index", "index", empty, []],
  ["a missing index", "index", remove, []],
  ["an index that lost a row", "index", edit(/.\d+\t[^\n]*\n$/, ""), []],
  ["missing open markers", "open", remove, []],
  ["missing keys", "keys", remove, []],
  ["one missing marker", `open/${sha256("open").slice(0, 32)}`, remove, ["--rebuild"]],
  ["one garbled key", `keys/${sha256("key-done").slice(0, 32)}`, empty, ["--rebuild"]],
])("doctor finds %s, and the recover that it names mends it", async (_, name, harm, flags) => {
  const box = sandbox();
  await send(box, "done");
  await box.run(["send", "--to", "inproc", "--payload", "x", "--request-id", "open"], {
    env: { Q2C_LB_MODE: "no-ack" },
  });
  await box.q2c("recover");
  const before = (await box.q2c("list")).json;
  harm(join(box.home, "store", name));
  expect(await box.q2c("doctor")).toMatchObject({
    code: 3,
    json: { problems: [{ mend: expect.stringContaining(["q2c recover", ...flags].join(" ")) }] },
  });
  expect((await box.q2c("recover", ...flags)).json.actions).toEqual([{ action: "rebuilt_indexes" }]);
  expect([(await box.q2c("doctor")).code, (await box.q2c("list")).json]).toEqual([0, before]);
  expect((await box.q2c("send", "--to", "inproc", "--payload", "hello", "--idem", "key-done")).json.request_id).toBe(
    "done",
  );
});

test("what cannot be read is never shown as none", async () => {
  const box = sandbox();
  const id = await box.session("inproc", "a");
  await send(box, "r1");
  empty(join(box.home, "store/index"));
  empty(join(box.home, "store/sessions", sha256(id).slice(0, 32)));
  expect(await codes(box, "list", "sessions list", "send --to a --payload x")).toEqual([3, 3, 3]);
});

test("a home of a newer format is refused untouched", async () => {
  const box = sandbox();
  await send(box, "r1");
  edit("2", "3")(join(box.home, "store/format.json"));
  const before = snapshot(box.home);
  for (const args of [["list"], ["init"], ["recover"], ["send", "--to", "inproc", "--payload", "x"]]) {
    expect(await box.run(args)).toMatchObject({ code: 3, error: { code: "HOME_TOO_NEW" } });
  }
  expect(snapshot(box.home)).toEqual(before);
});
