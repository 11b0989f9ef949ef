import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { HOSTS } from "./support/agents";
import { type Machine, test } from "./support/machine";
import { obey } from "./support/mock-model";

const HEADLESS = {
  codex: ["exec", "--skip-git-repo-check", "-"],
  claude: ["-p", "--allowedTools", "mcp__q2c"],
  gemini: ["-p", "go"],
  opencode: ["run"],
};
const TOOL = {
  codex: (name) => ({ name, namespace: "mcp__q2c" }),
  claude: (name) => ({ name: `mcp__q2c__${name}` }),
  gemini: (name) => ({ name: `mcp_q2c_${name}` }),
  opencode: (name) => ({ name: `q2c_${name}` }),
};
const SET_UP = [
  ...readFileSync(new URL("../../docs/mcp.md", import.meta.url), "utf8").matchAll(/^q2c init --mcp (\w+)$/gm),
];

/** Registers the server as docs/mcp.md says, with what it adds for a host that runs with nobody to approve a call. */
async function register(machine: Machine, host: string) {
  const [line] = SET_UP.find(([, name]) => name === host);
  const { command, file, text } = JSON.parse((await machine.shell(line)).stdout).mcp;
  if (file) appendFileSync(file, `${text}default_tools_approval_mode = "approve"\n`);
  else expect(await machine.shell(command.replace("gemini mcp add", "$& --trust"))).toMatchObject({ exitCode: 0 });
}

/** The host's model sends a question, and then does what each result tells it to. Returns the results that it was shown. */
function playHost(machine: Machine, host: string, to: string, answer: (call) => unknown) {
  const shown: string[] = [];
  machine.model.answer = (call) => {
    if (call.agent !== host) return answer(call);
    if (call.toolResult === undefined)
      return { tool: { ...TOOL[host]("send"), args: { to, payload: "the question" } } };
    shown.push(call.toolResult);
    const next = /call join with (\{.*?\})/.exec(call.toolResult.replaceAll("\\", ""))?.[1];
    return next ? { tool: { ...TOOL[host]("join"), args: JSON.parse(next) } } : { text: "finished" };
  };
  return shown;
}

describe.each(HOSTS)("$name as a host", ({ name: host }) => {
  const to = host === "claude" ? "codex" : "claude";
  const start = (machine: Machine) => machine.run(host, HEADLESS[host], "ask the other agent");
  const callsOf = (machine: Machine) => machine.model.calls.filter(({ agent }) => agent === to);

  test("gets another agent's reply from one model call", async ({ machine }) => {
    await register(machine, host);
    const shown = playHost(machine, host, to, (call) => obey(call, "forty-two"));
    await start(machine);
    expect(shown).toEqual([expect.stringContaining("forty-two")]);
    expect(callsOf(machine)).toMatchObject([{ prompt: expect.stringContaining("the question") }]);
    await expect.poll(machine.processes).toEqual([]);
  });

  test("gets every line of a 100 KB reply", async ({ machine }) => {
    await register(machine, host);
    const words = Array.from({ length: 12_500 }, (_, index) => `w${String(index).padStart(5, "0")}é`);
    const shown = playHost(machine, host, to, (call) => obey(call, words.join("\n")));
    await start(machine);
    // A page may end within a word.
    expect(shown.join().match(/é/g)).toHaveLength(words.length);
    expect(callsOf(machine)).toHaveLength(1);
  });

  test("can be killed with all its descendants in mid-turn, and its repeat then gets that turn's reply", async ({
    machine,
  }) => {
    await register(machine, host);
    let release: () => void;
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const shown = playHost(machine, host, to, (call) => released.then(() => obey(call, "forty-two")));
    const running = start(machine);
    await expect.poll(() => callsOf(machine)).toHaveLength(1);
    for (const pid of familyOf(running.pid, machine.processes())) process.kill(pid, "SIGKILL");
    await running;
    release();
    await start(machine);
    expect(shown).toEqual([expect.stringContaining("forty-two")]);
    expect(callsOf(machine)).toHaveLength(1);
  });
});

function familyOf(root: number, pids: number[]): number[] {
  const parentOf = (pid) => Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ")[1]);
  return [root, ...pids.filter((pid) => parentOf(pid) === root).flatMap((child) => familyOf(child, pids))];
}

test.concurrent.for(HOSTS)(
  "$name gets the reply of a turn that outlasts the shortest host timeout",
  { timeout: 150_000 },
  async ({ name: host }, { machine, expect }) => {
    const to = host === "claude" ? "codex" : "claude";
    await register(machine, host);
    const slowly = (call) => new Promise((resolve) => setTimeout(() => resolve(obey(call, "forty-two")), 62_000));
    const shown = playHost(machine, host, to, slowly);
    await machine.run(host, HEADLESS[host], "ask the other agent");
    expect(shown).toEqual([expect.stringContaining("Do not send it again"), expect.stringContaining("forty-two")]);
    expect(machine.model.calls.filter(({ agent }) => agent === to)).toHaveLength(1);
  },
);

test("under a Codex that q2c runs, which passes the server none of its variables, the chain is known and limited", async ({
  machine,
}) => {
  await register(machine, "codex");
  machine.model.answer = (call) => {
    if (call.agent !== "codex" || call.toolResult !== undefined) return obey(call, call.toolResult ?? "forty-two");
    return { tool: { ...TOOL.codex("send"), args: { to: "claude", payload: "the question" } } };
  };
  const outer = await machine.send("codex", "ask Claude Code", "--access", "write");
  expect(outer.reply).toContain(`"parent_request_id":"${outer.request_id}"`);
  machine.write(join(".q2c", "config.json"), { max_depth: 1 });
  expect((await machine.send("codex", "ask Claude Code", "--access", "write")).reply).toContain("HANDOFF_LOOP");
  await machine.send("codex", "ask Claude Code");
  expect(machine.model.calls.at(-1).tools.join()).not.toContain("q2c");
  expect(machine.model.calls.filter(({ agent }) => agent === "claude")).toHaveLength(1);
});
