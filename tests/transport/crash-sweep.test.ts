import { describe, expect, test } from "vitest";
import { expectCleanFailure, runWithFault } from "../harness/faults";
import { Sandbox } from "../harness/sandbox";

const SHORT_SEND = ["send", "--to", "qoder", "--payload", "work", "--idem", "k"];
const SEND = [...SHORT_SEND, "--from", "author"];

/** Each says what to set up, which command to break, and which legs must then have run once. */
const SCENES = {
  "a two-leg send": {
    setUp: (box) => box.session("qoder", "author"),
    broken: SEND,
    send: SEND,
    legs: ["request", "result"],
  },
  "a first send, into no home": { setUp: () => {}, broken: SHORT_SEND, send: SHORT_SEND, legs: ["request"] },
  "a recovery": { setUp: killSendMidTurn, broken: ["recover"], send: SEND, legs: ["request", "result"] },
};

async function killSendMidTurn(box) {
  await box.session("qoder", "author");
  const agent = box.write("killer.sh", `#!/bin/sh\nkill -9 $CALLER\nexec "${box.env.Q2C_QODER_CMD}" "$@"\n`, 0o755);
  const { signal } = await box.shell(`export CALLER=$$; exec q2c ${SEND.join(" ")}`, { env: { Q2C_QODER_CMD: agent } });
  expect(signal).toBe("SIGKILL");
}

/** Plays a scene in a new home with one fault, and returns the points that it met. */
async function play(scene, fault, point, finish) {
  const box = new Sandbox();
  try {
    box.quickAgent();
    await scene.setUp(box);
    const result = await runWithFault(box, scene.broken, fault, point);
    const points = box.lines("points");
    if (point && points.length > 0) await expectCleanFailure(box, fault, result);
    await expectOneWholeHandoff(box, scene, finish);
    return points;
  } catch (error) {
    throw new Error(`at "${point}", finished by ${finish}: ${error.message}`, { cause: error });
  } finally {
    box.dispose();
  }
}

async function expectOneWholeHandoff(box, { send, legs }, finish) {
  if (finish === "recover") {
    expect(await box.q2c("recover")).toMatchObject({ code: 0 });
    const states = Object.values((await box.q2c("list")).json.records);
    // A send killed before it stored anything has left nothing to recover, and must not have launched.
    const finished = expect.stringMatching(legs.includes("result") ? /^ACKED$/ : /^(ACKED|RESPONDED)$/);
    expect(states).toEqual(box.lines("turns.log").length > 0 ? [finished] : []);
  }
  const { json, stderr } = await box.q2c(...send);
  expect(json, stderr).toMatchObject({ state: "ACKED", reply: `answer to ${json?.request_id}` });
  const launches = box.lines("turns.log").filter((line) => line.startsWith("begin"));
  expect(launches.map((line) => line.split(" ").slice(2).join(" "))).toEqual(
    legs.map((leg) => `${json.request_id} ${leg}`),
  );
  expect((await box.q2c("doctor")).json).toMatchObject({ problems: [], checked: { handoffs: 1 } });
}

describe.concurrent("broken at every call in turn, a handoff still ends ACKED with one launch per leg", () => {
  test.each([
    ...["a two-leg send", "a recovery"].flatMap((name) =>
      ["kill-before", "kill-after", "full", "short"].map((fault) => [name, fault]),
    ),
    ["a first send, into no home", "kill-before"],
  ])("%s: %s", { timeout: 1_800_000 }, async (name, fault) => {
    const points = await play(SCENES[name], fault, "", "send");
    const hit = [];
    // The state after one call is the state before the next, so the two kill sweeps finish each state both ways.
    for (const [index, point] of points.entries())
      hit.push(...(await play(SCENES[name], fault, point, index % 2 ? "recover" : "send")));
    expect(hit).toContain(fault.startsWith("kill") ? "spawn 1" : "writeSync 1");
    // A few calls happen only when an agent is seen while it runs.
    expect(hit.length).toBeGreaterThan(0.7 * points.length);
    console.log(`${name}, ${fault}: ${hit.length} of ${points.length} points`);
  });
});
