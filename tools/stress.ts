// Kills and suspends concurrent commands on shared sessions at random, repeats each until it is done, and counts what went wrong.
import type { ChildProcess } from "node:child_process";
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
/** The handoffs that may have been cancelled, and the batches, each as its ids in order. */
const doomed = new Set<string>();
const batches: string[][] = [];
let kills = 0;
let suspensions = 0;
let crashes = 0;
// Kills are spread over the time that a run takes under this load.
let typicalMs = 300;

/** Runs q2c, usually with a kill on its way. Gives nothing if the kill landed. */
async function runUnderFire(args: string[], input = "") {
  const startedAt = Date.now();
  const { child, done } = box.start(args, { env: { AGENT_SLEEP: "0.02" }, input });
  if (random() < 0.2) void suspend(child, random() * typicalMs, random() * typicalMs);
  const spared = kills >= wanted || random() < 0.1;
  if (!spared) void sleep(random() * typicalMs).then(() => child.kill("SIGKILL"));
  const result = await done;
  if (spared && args[0] === "send") typicalMs = Math.min(2000, 0.8 * typicalMs + 0.2 * (Date.now() - startedAt));
  if (result.code === 3 || /INTERNAL_ERROR|IO_ERROR|\n +at /.test(result.stderr)) {
    crashes++;
    console.error(args.join(" "), result.stdout, result.stderr);
  }
  if (result.signal !== "SIGKILL") return result;
  kills++;
  return undefined;
}

async function suspend(child: ChildProcess, afterMs: number, forMs: number): Promise<void> {
  await sleep(afterMs);
  if (!child.kill("SIGSTOP")) return;
  suspensions++;
  await sleep(forMs);
  child.kill("SIGCONT");
}

/** What other users of the home do meanwhile. `known` is a handoff that has ended. */
function bystander(known: string): string[] {
  const lines = [
    "recover",
    "recover --rebuild",
    "expire",
    "expire --purge-before 1d",
    "list --grep w",
    `inspect ${known}`,
    `trace ${known}`,
    `retry-delivery ${known}`,
    `send --join ${known}`,
    "sessions list",
    "sessions create --adapter inproc --label spare",
    "sessions bind --session spare --provider p",
    "sessions remove spare",
    "init",
    "adapters",
    "version",
  ];
  return lines[Math.floor(random() * lines.length)].split(" ");
}

async function untilDone(args: string[], input?: string) {
  for (;;) {
    const result = await runUnderFire(args, input);
    if (result) return result;
    if (random() < 0.4) await runUnderFire(bystander("first"));
  }
}

async function work(worker: number): Promise<void> {
  for (let round = 0; kills < wanted; round++) {
    const first = Math.floor(random() * SESSIONS.length);
    const [from, to] = [first, first + 1 + Math.floor(random() * (SESSIONS.length - 1))].map(
      (index) => SESSIONS[index % SESSIONS.length],
    );
    const id = `w${worker}-${round}`;
    const send = ["send", "--from", from, "--to", to, "--payload", id, "--idem", `key-${id}`, "--request-id", id];
    const choice = random();
    if (choice < 0.25) {
      const ids = ["x", "y", "z"].map((line) => `${id}${line}`);
      const input = ids.map((request_id) => JSON.stringify({ from, to, payload: request_id, request_id })).join("\n");
      batches.push(ids);
      await untilDone(["send", "--batch", "-", choice < 0.12 ? "--detach" : "--no-wait"], input);
      for (const line of ids.toReversed()) replies.set(line, (await untilDone(["send", "--join", line])).json?.reply);
    } else if (choice < 0.4) {
      doomed.add(id);
      await untilDone([...send, "--detach"]);
      await sleep(random() * typicalMs);
      await untilDone(["cancel", id]);
    } else replies.set(id, (await untilDone(send)).json?.reply);
  }
}

function countTurns(): { launchedTwice: number; overlapping: number; outOfOrder: number; turns: number } {
  const busy = new Map<string, string>();
  const launched = new Set<string>();
  let launchedTwice = 0;
  let overlapping = 0;
  for (const [what, session, id, leg] of box.lines("turns.log").map((line) => line.split(" "))) {
    if (what === "end") {
      busy.delete(session);
      continue;
    }
    // A cancelled turn never logs its end.
    if (busy.has(session) && !doomed.has(busy.get(session))) overlapping++;
    if (launched.has(`${id} ${leg}`)) launchedTwice++;
    busy.set(session, id);
    launched.add(`${id} ${leg}`);
  }
  const order = [...launched];
  const placeOf = (id: string): number => order.indexOf(`${id} request`);
  const outOfOrder = batches.filter(([x, y, z]) => !(placeOf(x) < placeOf(y) && placeOf(y) < placeOf(z))).length;
  return {
    launchedTwice,
    overlapping,
    outOfOrder,
    turns: order.filter((turn) => replies.has(turn.split(" ")[0])).length,
  };
}

async function main(): Promise<void> {
  const startedAt = Date.now();
  box.quickAgent();
  for (const label of SESSIONS) await box.session("qoder", label);
  await box.q2c("send", "--to", "inproc", "x", "--request-id", "first");
  await Promise.all(Array.from({ length: WORKERS }, (_, worker) => work(worker)));
  await eventually(() => box.processes().length === 0, 3000).catch(() => {});
  const { records } = (await box.q2c("list")).json;
  const { turns, ...turnFaults } = countTurns();
  const lost = [...replies].filter(([id, reply]) => reply !== `answer to ${id}` || records[id] !== "ACKED");
  for (const [id] of lost) console.error((await box.q2c("trace", id, "--format", "text")).stdout);
  const { problems } = (await box.q2c("doctor")).json;
  for (const problem of problems) console.error(problem);
  const faults = {
    lost: lost.length,
    ...turnFaults,
    legsNeverRun: 2 * replies.size - turns,
    notEnded: [...doomed].filter((id) => !["CANCELLED", "ACKED"].includes(records[id])).length,
    crashes,
    processesLeft: box.processes().length,
    doctorProblems: problems.length,
  };
  console.log({
    seed: Number(values.seed),
    kills,
    suspensions,
    handoffs: replies.size + doomed.size,
    seconds: Math.round((Date.now() - startedAt) / 1000),
    ...faults,
  });
  if (Object.values(faults).some((count) => count !== 0)) process.exitCode = 1;
}

main().finally(() => box.dispose());
