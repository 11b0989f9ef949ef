import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import { stopTree } from "../../process/group";
import type { ClientFrame, ClientJob } from "./messages";
import { PRESETS } from "./presets/index";
import { Relay } from "./relay";

/** Time for an agent whose stdin has closed to save its session, before it is told to stop. */
const EXIT_GRACE_MS = 300;
/** Time to read what a dead agent left in a pipe that its children still hold open. */
const DRAIN_MS = 200;

/** Holds one ACP turn, printing what happens as frames. Says whether the agent closed the turn. */
export async function runAcpTurn(job: ClientJob, text: string, print: (frame: ClientFrame) => void): Promise<boolean> {
  const [program, ...args] = [...job.program, ...job.args];
  // Not detached: the agent stays in the turn's process group, which is what a cancel stops.
  const agent = execa(program, args, {
    cwd: job.startIn,
    stdio: ["pipe", "pipe", "inherit"],
    buffer: false,
    reject: false,
    cleanup: false,
  });
  // execa's own promise also waits for the pipes, which the agent's children may hold open.
  const ended = new Promise<string>((resolve) => {
    agent.once("exit", (code, signal) => resolve(`${program} ended with ${signal ?? `exit code ${code}`}`));
    if (agent.pid === undefined) void agent.then(({ code }) => resolve(`${program} could not be started: ${code}`));
  });

  // Loaded only now, so that the SDK and the agent start up side by side.
  const { converse } = await import("./conversation");
  const gone = ended.then((how) => delay(DRAIN_MS, how));
  const startedAt = Date.now();
  const preset = PRESETS.get(job.preset ?? "");
  const relay = new Relay(job, preset, print);
  const { last, sessionId } = await converse({ job, text, preset, relay, print }, agent, gone);
  agent.stdin.end();
  const leaving = Promise.race([ended, delay(EXIT_GRACE_MS)]).then(async (how) => {
    if (how === undefined) await stopTree(({ pid }) => pid === agent.pid);
    agent.kill("SIGKILL");
  });
  const review =
    last.type === "stop" && relay.hasSteps ? await preset?.review?.(job.program, sessionId, startedAt) : undefined;
  print({ ...last, ...(review && { ...review.spent, not_own: review.notOwn }) });
  await leaving;
  return last.type === "stop";
}
