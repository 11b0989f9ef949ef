import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { confine } from "./confine";
import { type ClientFrame, clientJob } from "./messages";

/** Time for an agent whose stdin has closed to save its session, before it is told to stop. */
const EXIT_GRACE_MS = 300;
/** Time to read what a dead agent left in a pipe that its children still hold open. */
const DRAIN_MS = 200;

/** The child process behind every ACP turn: the dispatched text on stdin, frames on stdout. */
export async function runAcpClient(args: string[]): Promise<void> {
  const job = clientJob.parse(JSON.parse(args[0] ?? ""));
  const text = readFileSync(0, "utf8");
  const confinement = await confine(job).catch((error: Error) => {
    print({ type: "failure", step: "setup", message: `could not limit the agent's access: ${error.message}` });
    return process.exit(1);
  });
  const [program, ...programArgs] = job.argv;
  // Not detached: the agent stays in the turn's process group, which is what a cancel stops.
  const agent = spawn(program, [...programArgs, ...(confinement.args ?? [])], {
    env: { ...process.env, ...confinement.env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = describeEnd(agent, program);
  // A broken pipe also shows as the end of the agent's output, which is where it is reported.
  agent.stdin.on("error", () => {});

  // Loaded only now, so that the SDK and the agent start up side by side.
  const { converse } = await import("./conversation");
  const gone = ended.then((how) => delay(DRAIN_MS, how));
  const last = await converse({ job, mode: confinement.mode, text, print }, agent, gone);
  print(last);

  agent.stdin.end();
  await Promise.race([ended, delay(EXIT_GRACE_MS)]);
  agent.kill();
  process.exit(last.type === "stop" ? 0 : 1);
}

function print(frame: ClientFrame): void {
  process.stdout.write(`${JSON.stringify(frame)}\n`);
}

function describeEnd(agent: ChildProcess, program: string): Promise<string> {
  return new Promise((resolve) => {
    agent.on("error", (error) => resolve(`${program} could not be started: ${error.message}`));
    agent.on("exit", (code, signal) => resolve(`${program} ended with ${signal ?? `exit code ${code}`}`));
  });
}
