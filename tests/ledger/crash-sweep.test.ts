import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { jsonl, reports, snapshot } from "../harness";
import { runWithFault } from "../harness/faults";
import { eventually, Sandbox } from "../harness/sandbox";
import { writePythonHome } from "../import/python-home";

const BATCH = ["send", "--batch", "jobs"];
const PURGE = ["expire", "--purge-before", "0s"];
const sendPrivately = (box, id, ...flags) =>
  box.q2c("send", "--to", "inproc", "private words", "--idem", `key-${id}`, "--request-id", id, ...flags);
const privateFiles = (box) =>
  Object.entries(snapshot(box.home)).filter(
    ([path, digest]) => digest && readFileSync(path, "utf8").includes("private words"),
  );
const begun = (box) => box.lines("turns.log").flatMap((line) => /^begin \S+ (\S+)/.exec(line)?.[1] ?? []);

/** Each says what to set up, which command to break, and what must hold once its user has tried again. */
const SCENES = {
  "a batch": {
    async setUp(box) {
      await box.session("qoder", "reviewer");
      box.write("jobs", jsonl(...["a", "b"].map((id) => ({ to: "reviewer", payload: "x", request_id: id }))));
    },
    broken: BATCH,
    async check(box, recovers) {
      if (recovers) await box.q2c("recover");
      expect(reports(await box.run(BATCH)).map(({ reply }) => reply)).toEqual(["answer to a", "answer to b"]);
      expect(begun(box)).toEqual(["a", "b"]);
    },
  },
  "a purge": {
    setUp: (box) => sendPrivately(box, "a", "--attach", box.write("notes", "private words")),
    broken: PURGE,
    async check(box, recovers) {
      if (recovers) expect((await box.q2c("recover", "--rebuild")).code).toBe(0);
      expect((await box.run(PURGE)).code).toBe(0);
      expect(privateFiles(box)).toEqual([]);
      expect((await sendPrivately(box, "a", "--attach", `${box.work}/notes`)).json).toMatchObject({
        purged: true,
        state: "ACKED",
      });
    },
  },
  "a rebuild": {
    async setUp(box) {
      await sendPrivately(box, "a");
      await box.run(["send", "--to", "inproc", "x", "--request-id", "b"], { env: { Q2C_LB_MODE: "no-ack" } });
      await box.shell('rm "$Q2C_HOME"/store/index "$Q2C_HOME"/store/keys/* "$Q2C_HOME"/store/open/*');
    },
    broken: ["recover", "--rebuild"],
    async check(box) {
      expect((await box.q2c("recover")).code).toBe(0);
      expect((await box.q2c("list")).json.records).toEqual({ a: "ACKED", b: "DELIVERY_FAILED" });
      expect((await box.q2c("trace", "key-a")).json.request_id).toBe("a");
      await box.run(PURGE);
      expect(privateFiles(box)).toEqual([]);
    },
  },
  "a cancel": {
    async setUp(box) {
      const send = box.start(["send", "--to", "qoder", "x", "--request-id", "a"], { env: { AGENT_SLEEP: "600" } });
      await eventually(() => begun(box).length > 0);
      send.child.kill("SIGKILL");
      await send.done;
    },
    broken: ["cancel", "a"],
    async check(box, recovers) {
      const isRecorded = (await box.record("a")).state === "CANCELLED";
      await box.run(recovers && isRecorded ? ["recover"] : ["cancel", "a"]);
      expect([(await box.q2c("list")).json.records, box.processes(), begun(box)]).toEqual([
        { a: "CANCELLED" },
        [],
        ["a"],
      ]);
    },
  },
  "an import": {
    setUp: writePythonHome,
    broken: ["init"],
    async check(box) {
      expect((await box.q2c("init")).code).toBe(0);
      expect([(await box.q2c("list")).json.rows.length, (await box.q2c("sessions", "list")).json.length]).toEqual([
        5, 2,
      ]);
    },
  },
};

async function play(scene, fault, point, recovers) {
  const box = new Sandbox();
  try {
    box.quickAgent();
    await scene.setUp(box);
    const result = await runWithFault(box, scene.broken, fault, point);
    const points = box.lines("points");
    if (point && points.length > 0 && fault !== "full") expect(result.signal).toBe("SIGKILL");
    else if (result.code !== 0) expect(result).toMatchObject({ code: 1, error: { code: "DISK_FULL" } });
    await scene.check(box, recovers);
    expect((await box.q2c("doctor")).json.problems).toEqual([]);
    return points;
  } catch (error) {
    throw new Error(`at "${point}": ${error.message}`, { cause: error });
  } finally {
    box.dispose();
  }
}

describe.concurrent("broken at its calls in turn, each of these is finished by trying again", () => {
  test.each(Object.keys(SCENES).flatMap((name) => ["kill-before", "full"].map((fault) => [name, fault])))(
    "%s: %s",
    { timeout: 1_800_000 },
    async (name, fault) => {
      const all = await play(SCENES[name], fault, "", false);
      // An import and a batch repeat the same calls for each handoff, and a send's own are swept whole elsewhere.
      const points = all.filter((_, index) => index % Math.ceil(all.length / 40) === 0 || index > all.length - 12);
      const hit = [];
      for (const [index, point] of points.entries())
        hit.push(...(await play(SCENES[name], fault, point, index % 2 === 1)));
      expect(hit.length).toBeGreaterThan(0.7 * points.length);
      console.log(`${name}, ${fault}: ${hit.length} of ${all.length} points`);
    },
  );
});
