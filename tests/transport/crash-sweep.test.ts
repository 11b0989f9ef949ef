import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, FIXTURES, Sandbox } from "../support/sandbox";

const SEND = ["send", "--from", "author", "--to", "qoder", "--payload", "work", "--idem", "k"];
const TIMEOUT_MS = 900_000;

/** Runs q2c with a fault at one point. `hit` is the call it broke, or nothing when the run had fewer points. */
async function runWithFault(box, args, fault, point) {
  const marker = join(box.root, "fault-hit");
  rmSync(marker, { force: true });
  // Without a code cache to write, every point belongs to the handoff.
  const env = { FAULT: fault, FAULT_AT: String(point), XDG_CACHE_HOME: "none" };
  const result = await box.spawn(process.execPath, ["-r", join(FIXTURES, "faults.cjs"), BIN, ...args], { env }).done;
  return { ...result, hit: existsSync(marker) ? box.lines("fault-hit")[0] : undefined };
}

/** Tries every point in turn, each in a new home, and returns the calls that it broke. */
async function sweep(attempt) {
  const broken = [];
  for (let point = 1; broken.length === point - 1; point++) {
    const box = new Sandbox();
    try {
      box.quickAgent();
      await box.session("qoder", "author");
      const hit = await attempt(box, point);
      if (hit) broken.push(hit);
    } catch (error) {
      throw new Error(`at point ${point} (${box.lines("fault-hit")}): ${error.message}`, { cause: error });
    } finally {
      box.dispose();
    }
  }
  return broken;
}

async function expectOneWholeHandoff(box, finish) {
  if (finish === "recover") {
    expect(await box.q2c("recover")).toMatchObject({ code: 0 });
    const { records } = (await box.q2c("list")).json;
    // A send killed before it stored anything has left nothing to recover, and must not have launched.
    expect(Object.values(records)).toEqual(box.lines("turns.log").length > 0 ? ["ACKED"] : []);
  }
  const { json, stderr } = await box.q2c(...SEND);
  expect(json, stderr).toMatchObject({ state: "ACKED", reply: `answer to ${json?.request_id}` });
  const launches = box.lines("turns.log").filter((line) => line.startsWith("begin"));
  expect(launches.map((line) => line.split(" ").slice(2).join(" "))).toEqual([
    `${json.request_id} request`,
    `${json.request_id} result`,
  ]);
  expect((await box.q2c("doctor")).json).toMatchObject({ problems: [], checked: { handoffs: 1 } });
}

function alternate(point) {
  return point % 2 ? "recover" : "send";
}

describe.concurrent("whatever call a send is broken at, it ends ACKED with one launch per leg", {
  timeout: TIMEOUT_MS,
}, () => {
  // The state after one call is the state before the next, so the two sweeps give each state both ways of finishing.
  test.each(["kill-before", "kill-after"])("%s", async (fault) => {
    const broken = await sweep(async (box, point) => {
      const { hit, signal } = await runWithFault(box, SEND, fault, point);
      if (hit) expect(signal).toBe("SIGKILL");
      await expectOneWholeHandoff(box, alternate(point));
      return hit;
    });
    expect(broken.filter((call) => call === "spawn")).toHaveLength(2);
    expect(broken).toEqual(expect.arrayContaining(["fsync", "linkSync", "renameSync", "writeSync"]));
  });

  test.each(["full", "short"])("a disk that is %s gives a clear error and damages nothing", async (fault) => {
    const broken = await sweep(async (box, point) => {
      const { hit, code, error } = await runWithFault(box, SEND, fault, point);
      if (hit) expect({ code, error }).toMatchObject({ code: 1, error: { code: "DISK_FULL" } });
      expect((await box.q2c("doctor")).json.problems).toEqual([]);
      await expectOneWholeHandoff(box, alternate(point));
      return hit;
    });
    expect(broken).toContain("writeSync");
  });
});

describe.concurrent("a recovery that is itself killed is finished by the next", { timeout: TIMEOUT_MS }, () => {
  const killCaller = 'sh -c \'[ -e "$SANDBOX/killed" ] || { : >"$SANDBOX/killed"; kill -9 $(cat "$SANDBOX/pid"); }\'';

  test.each(["kill-before", "kill-after"])("%s, with a finished turn to collect", async (fault) => {
    const broken = await sweep(async (box, point) => {
      const agent = box.write("killer.sh", `#!/bin/sh\n${killCaller}\nexec "${box.env.Q2C_QODER_CMD}" "$@"\n`, 0o755);
      await box.shell(`echo $$ >"$SANDBOX/pid"; exec q2c ${SEND.join(" ")}`, { env: { Q2C_QODER_CMD: agent } });
      const { hit } = await runWithFault(box, ["recover"], fault, point);
      await expectOneWholeHandoff(box, alternate(point));
      return hit;
    });
    expect(broken).toContain("spawn");
  });
});
