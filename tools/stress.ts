// Kills concurrent two-leg sends on shared sessions at random, repeats each until it is ACKED, and counts what went wrong.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import fc from "fast-check";
import { eventually, Sandbox } from "../tests/harness/sandbox";

const WORKERS = 6;
const SESSIONS = ["a", "b", "c", "d"];

const { values } = parseArgs({
  options: { kills: { type: "string", default: "1000" }, seed: { type: "string", default: String(Date.now() % 1e6) } },
});
const wanted = Number(values.kills);
const draws = fc.sample(fc.noBias(fc.nat(9999)), { seed: Number(values.seed), numRuns: 100_000 });
const random = (): number => (draws.pop() ?? 0) / 10_000;

const box = new Sandbox();
const replies = new Map<string, string | undefined>();
let kills = 0;
// Kills are spread over the time that a run takes under this load.
let typicalMs = 300;

/** Runs q2c, usually with a kill on its way. Gives nothing if the kill landed. */
async function runUnderFire(args: string[]) {
  const startedAt = Date.now();
  const { child, done } = box.start(args, { env: { AGENT_SLEEP: "0.02" } });
  const spared = kills >= wanted || random() < 0.1;
  if (!spared) void sleep(random() * typicalMs).then(() => child.kill("SIGKILL"));
  const result = await done;
  if (spared) typicalMs = 0.8 * typicalMs + 0.2 * (Date.now() - startedAt);
  if (result.signal !== "SIGKILL") return result;
  kills++;
  return undefined;
}

async function work(worker: number): Promise<void> {
  for (let round = 0; kills < wanted; round++) {
    const from = Math.floor(random() * SESSIONS.length);
    const to = (from + 1 + Math.floor(random() * (SESSIONS.length - 1))) % SESSIONS.length;
    const id = `w${worker}-${round}`;
    const send = [
      "send",
      "--from",
      SESSIONS[from],
      "--to",
      SESSIONS[to],
      "--payload",
      id,
      "--idem",
      `key-${id}`,
      "--request-id",
      id,
    ];
    let result = await runUnderFire(send);
    while (!result) {
      if (random() < 0.15) await runUnderFire(["recover"]);
      result = await runUnderFire(send);
    }
    replies.set(id, result.code === 0 ? result.json.reply : undefined);
    if (result.code !== 0) console.error(id, result.stdout, result.stderr);
  }
}

function countTurns(): { launchedTwice: number; overlapping: number; turns: number } {
  const busy = new Set<string>();
  const launched = new Set<string>();
  let launchedTwice = 0;
  let overlapping = 0;
  for (const [what, session, id, leg] of box.lines("turns.log").map((line) => line.split(" "))) {
    if (what === "end") {
      busy.delete(session);
      continue;
    }
    if (busy.has(session)) overlapping++;
    if (launched.has(`${id} ${leg}`)) launchedTwice++;
    busy.add(session);
    launched.add(`${id} ${leg}`);
  }
  return { launchedTwice, overlapping, turns: launched.size };
}

async function main(): Promise<void> {
  const startedAt = Date.now();
  box.quickAgent();
  for (const label of SESSIONS) await box.session("qoder", label);
  await Promise.all(Array.from({ length: WORKERS }, (_, worker) => work(worker)));
  await eventually(() => box.processes().length === 0, 3000).catch(() => {});
  const { records } = (await box.q2c("list")).json;
  const { turns, ...turnFaults } = countTurns();
  const faults = {
    lost: [...replies].filter(([id, reply]) => reply !== `answer to ${id}` || records[id] !== "ACKED").length,
    ...turnFaults,
    legsNeverRun: 2 * replies.size - turns,
    processesLeft: box.processes().length,
    doctorProblems: (await box.q2c("doctor")).json.problems.length,
  };
  console.log({
    seed: Number(values.seed),
    kills,
    handoffs: replies.size,
    seconds: Math.round((Date.now() - startedAt) / 1000),
    ...faults,
  });
  if (Object.values(faults).some((count) => count !== 0)) process.exitCode = 1;
}

main().finally(() => box.dispose());
