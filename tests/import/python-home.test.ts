import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox, snapshot } from "../harness";
import { at, RESULT, writePythonHome } from "./python-home";

const pythonHome = () => writePythonHome(sandbox());

test("init imports the Python q2c's home once and leaves its files as they were", async () => {
  const { box, bindings } = pythonHome();
  const before = snapshot(box.home);
  expect(await box.q2c("list")).toMatchObject({ code: 3, error: { code: "HOME_NEEDS_IMPORT", next: "q2c init" } });
  expect((await box.q2c("init")).json.imported).toEqual({ sessions: 2, handoffs: 5 });
  expect((await box.q2c("init")).json.imported).toBeUndefined();
  expect(snapshot(box.home)).toMatchObject(before);
  expect((await box.q2c("list")).json.records).toEqual({
    done: "ACKED",
    failed: "DELIVERY_FAILED",
    queued: "QUEUED",
    flying: "DELIVERY_FAILED",
    replied: "DELIVERY_FAILED",
  });
  expect((await box.q2c("sessions", "list")).json.find(({ label }) => label === "reviewer")).toMatchObject({
    session_id: "qs-b",
    provider_session_id: "lb-2",
    bindings,
  });
  expect((await box.q2c("trace", "done")).json).toMatchObject({
    when_delivered: at(3),
    when_acknowledged: at(6),
    what_response: RESULT.sha256,
    which_retries: [],
    _timeline: { length: 7 },
  });
  expect((await box.q2c("inspect", "done", "--reply")).stdout).toBe("Ship it\n");
  expect(await box.record("failed")).toMatchObject({
    failure_class: "ATTRIBUTION_FAILED",
    reason_code: "BIND_NOT_ECHOED",
    reason: "no echo",
  });
  expect(await box.record("flying")).toMatchObject({
    failure_class: "UNKNOWN",
    delivery: { request: { attempts: 1 } },
  });
  expect((await box.q2c("doctor")).json.problems).toEqual([]);
});

test("imported handoffs carry on: keys hold, queued ones go, and a reply is not asked for again", async () => {
  const { box } = pythonHome();
  await box.q2c("init");
  expect(
    (await box.q2c("send", "--from", "qs-a", "--to", "qs-b", "--payload", "请看 done", "--idem", "k-done")).json,
  ).toMatchObject({ status: "duplicate_suppressed", request_id: "done" });
  await box.q2c("recover");
  expect((await box.q2c("retry-delivery", "replied")).json).toMatchObject({ state: "ACKED", reply: "Ship it" });
  expect((await box.q2c("list")).json.records).toMatchObject({ queued: "ACKED", flying: "DELIVERY_FAILED" });
});

test.each([
  ["a missing reply", (box) => rmSync(join(box.home, "results/answer.result.txt")), "answer.result.txt"],
  ["a garbled event", (box) => box.write(join(box.home, "trace/events.jsonl"), "junk\n"), "line 1"],
])("%s stops the import with nothing written", async (_, harm, cause) => {
  const { box } = pythonHome();
  harm(box);
  expect(await box.q2c("init")).toMatchObject({ code: 3, error: { detail: expect.stringContaining(cause) } });
  expect(readdirSync(box.home).sort()).toEqual(["config.json", "results", "state", "trace"]);
});

test("an imported session keeps the original's read-only default, though it began with a provider session", async () => {
  const { box } = pythonHome();
  await box.q2c("init");
  expect((await box.q2c("send", "--to", "reviewer", "x")).json.access).toBe("read");
});
