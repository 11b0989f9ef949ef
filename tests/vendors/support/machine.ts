import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { execa } from "execa";
import { test as base } from "vitest";
import type { ToolCall } from "./dialects";
import { obey, startMockModel } from "./mock-model";
import { createOfflineHome } from "./offline-home";

export type Machine = Awaited<ReturnType<typeof startMachine>>;

/** Gives each test a user's machine of its own: a home, a project, the agents, q2c and a model. */
export const test = base.extend<{ machine: Machine }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  machine: async ({}, use) => {
    const machine = await startMachine();
    await use(machine);
    machine.dispose();
  },
});

async function startMachine() {
  const model = await startMockModel();
  const offline = createOfflineHome(model.url);

  function run(program: string, args: string[], input = "") {
    return execa(program, args, { cwd: offline.project, env: offline.env, extendEnv: false, reject: false, input });
  }

  /** The exit code beside the keys of the JSON that q2c printed, so that one failed match shows everything. */
  async function q2c(...args: string[]) {
    const { exitCode, stdout, stderr } = await run("q2c", args);
    return { exitCode, stderr, ...JSON.parse(stdout || "{}") };
  }

  /** Every live process that was started with this machine's home. */
  function processes(): number[] {
    const pids = readdirSync("/proc").map(Number).filter(Boolean);
    return pids.filter((pid) => environmentOf(pid).includes(`HOME=${offline.home}`));
  }

  return {
    ...offline,
    model,
    run,
    q2c,
    processes,
    send: (to: string, payload: string, ...flags: string[]) => q2c("send", "--to", to, "--payload", payload, ...flags),
    async createSession(adapter: string, ...flags: string[]): Promise<string> {
      const created = await q2c("sessions", "create", "--adapter", adapter, ...flags);
      if (created.exitCode !== 0) throw new Error(created.stderr);
      return created.session_id;
    },
    /** Writes a file in the project; anything but a string or bytes is written as JSON. */
    put(name: string, content: unknown): string {
      const path = resolve(offline.project, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, typeof content === "string" || content instanceof Buffer ? content : JSON.stringify(content));
      return path;
    },
    shell: (script: string) => run("sh", ["-ec", script]),
    /** The latest attempt of a handoff, as `trace` shows it. */
    attemptOf: async ({ request_id }) => (await q2c("trace", request_id)).attempts.at(-1),
    async bindingOf(session: string): Promise<string> {
      const sessions = JSON.parse((await run("q2c", ["sessions", "list"])).stdout);
      return sessions.find(({ session_id }) => session_id === session).provider_session_id;
    },
    /** The model calls this tool in every turn of `agent`, and then answers. */
    useTool(agent: string, tool: ToolCall) {
      model.answer = (call) => (call.agent === agent && call.toolResult === undefined ? { tool } : obey(call));
    },
    dispose() {
      for (const pid of processes()) kill(pid);
      model.close();
      rmSync(offline.root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function environmentOf(pid: number): string[] {
  try {
    return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  } catch {
    return [];
  }
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It ended by itself in the meantime.
  }
}
