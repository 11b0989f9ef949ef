import { join } from "node:path";
import { FIXTURES, type Sandbox, sandbox } from "../harness";

interface ReplayedTurn {
  /** `<BIND>`, `<MESSAGE>` and `<SESSION>` stand for what q2c sent. */
  frames?: object[];
  stderr?: string;
  exitCode?: number;
}

/** A vendor's adapter on a program that prints `turns`, one a launch. */
export function replayAgent(adapter: string, turns: ReplayedTurn[], settings = {}) {
  const box = sandbox();
  box.write(join(box.root, "turns.json"), JSON.stringify(turns));
  const cmd = [process.execPath, join(__dirname, "replay-agent.mjs"), box.root];
  return { ...configure(box, adapter, { cmd, ...settings }), launches: () => box.launches() };
}

/** An ACP adapter on an agent that takes the steps in `script`. */
export function acpAgent(script: Record<string, object[]>, adapter = "mine", settings: object = { type: "acp" }) {
  const box = sandbox();
  box.write(join(box.root, "script.json"), JSON.stringify(script));
  const cmd = [process.execPath, join(__dirname, "scripted-acp.mjs"), box.root];
  return {
    ...configure(box, adapter, { cmd, ...settings }),
    received: () => box.lines("received.jsonl").map((line) => JSON.parse(line)),
    pids: () => box.lines("pids"),
    isRunning: () => box.processes().length > 0,
  };
}

export function echoAgent() {
  return configure(sandbox(), "mine", { type: "acp", cmd: [join(FIXTURES, "acp-echo.mjs")] });
}

function configure(box: Sandbox, adapter: string, settings: object) {
  box.config({ live: true, adapters: { [adapter]: settings } });
  async function q2c(...args: string[]) {
    const { code, stderr, json } = await box.q2c(...args);
    return { exitCode: code, stderr, ...json };
  }
  const sendTo = (to: string, flags: string[]) => q2c("send", "--to", to, "--payload", "hello", ...flags);
  return {
    q2c,
    box,
    env: box.env,
    send: (...flags: string[]) => sendTo(adapter, flags),
    sendToBound: async (provider: string, ...flags: string[]) =>
      sendTo(await box.session(adapter, "bound", "--provider", provider), flags),
  };
}
