import { spawnSync } from "node:child_process";
import { join } from "node:path";
import stringWidth from "string-width";
import { describe, expect, onTestFinished, test } from "vitest";
import which from "which";
import { eventually, kill, midTurn, sandbox } from "../harness";

const text = async (box, ...args) => {
  const { stdout, stderr } = await box.run([...args, "--format", "text"], { env: { COLUMNS: "80" } });
  return stdout + stderr;
};

describe("--format text", () => {
  test("tables line up with CJK labels and fit 80 columns", async () => {
    const box = sandbox();
    for (const label of ["评审员", "a-label-that-is-far-too-long-to-fit-in-a-narrow-terminal"]) {
      await box.session("inproc", label);
      await box.q2c("send", "--to", label, "--payload", "x");
    }
    const sessions = (await text(box, "sessions", "list")).trimEnd().split("\n");
    expect(new Set(sessions.map((row) => stringWidth(row.split(/ADAPTER|inproc/)[0]))).size).toBe(1);
    const list = await text(box, "list");
    expect(list).toMatch(/ACKED +\d+s +评审员 +work +x/);
    expect(Math.max(...[...sessions, ...list.split("\n")].map((row) => stringWidth(row)))).toBeLessThanOrEqual(80);
  });

  test("a failed trace says why, whether a retry is safe, and what each gate found", async () => {
    const box = sandbox();
    box.agent(
      "console.error('boom sk-abcdefghijklmnop'); reply('x', { is_error: true, usage: { input_tokens: 12, output_tokens: 3 } })",
    );
    await box.q2c("send", "--to", "qoder", "--payload", "x", "--request-id", "r1");
    const trace = await text(box, "trace", "r1");
    for (const part of [
      /^✗ DELIVERY_FAILED r1/,
      /A retry may repeat work/,
      /Who sent +caller/,
      /request turn 1 +█+ /,
      /passed exit, record\n +✗ failed success\n +- not reached session, bind/,
      /Stderr +boom \[REDACTED\]/,
      /12 in, 3 out/,
      /request-1\.stdin/,
    ]) {
      expect(trace).toMatch(part);
    }
  });

  test("a killed handoff does not look busy", async () => {
    const box = sandbox();
    await kill(await midTurn(box));
    expect(await text(box, "list")).toMatch(/r1 .* alive/);
    process.kill(-box.launches()[0].group, "SIGKILL");
    await eventually(async () => /r1 .* gone/.test(await text(box, "list")));
    expect(await text(box, "inspect", "r1")).toMatch(/Nothing is working on it[\s\S]*Next: q2c send --join r1\n$/);
  });

  test.each([
    "send --to nobody --payload x",
    "send --join bad",
    "send --join bad --reply",
    "trace bad",
    "inspect bad",
    "trace none",
    "inspect none",
    "cancel good",
    "retry-delivery good",
    "sned",
  ])("q2c %s ends with the next command", async (line) => {
    const box = sandbox();
    await box.q2c("send", "--to", "inproc", "--payload", "x", "--request-id", "good");
    await box.run(["send", "--to", "inproc", "--payload", "x", "--request-id", "bad"], {
      env: { Q2C_LB_MODE: "no-json" },
    });
    const { stdout, stderr } = await box.run(["--format", "text", ...line.split(" ")]);
    expect(stdout + stderr).toMatch(/\nNext: q2c [^\n]+\n$/);
  });

  test.each([
    ["init", /Wrote/],
    ["version", /^q2c \d/],
    ["adapters", /qoder +needs Q2C_LIVE=1, cannot be read-only/],
    ["doctor", /AGENT +FOUND +LOGIN/],
    ["recover", /Nothing to recover/],
    ["expire --purge-before 1d", /Purged 0 handoffs/],
    ["sessions create --adapter inproc --label a", /Next: q2c send --to a /],
  ])("q2c %s has a text form", async (line, expected) => {
    expect(await text(sandbox(), ...line.split(" "))).toMatch(expected);
  });

  test("an agent's control codes are spelled out, and stay exact in a pipe", async () => {
    const box = sandbox();
    const hostile = "\x1b]0;title\x07\x1b[2J\x9b1m\rgone\u202e";
    box.agent(`console.error(${JSON.stringify(hostile)}); reply(${JSON.stringify(hostile)})`);
    const sent = await text(box, "send", "--to", "qoder", "--payload", hostile, "--request-id", "r1");
    expect(sent).toContain("\\u001b[2J");
    expect(sent + (await text(box, "inspect", "r1")) + (await text(box, "trace", "r1"))).not.toMatch(
      /[^\P{Cc}\n]|\u202e/u,
    );
    expect((await box.q2c("inspect", "r1", "--reply")).stdout).toBe(`${hostile}\n`);
  });
});

describe.runIf(process.env.CI || which.sync("tmux", { nothrow: true }))("in a real terminal", () => {
  function terminal(box) {
    const tmux = (...args) =>
      spawnSync(which.sync("tmux"), ["-u", "-f", "/dev/null", "-S", join(box.root, "tmux"), ...args], {
        env: { ...box.env, SHELL: "/bin/sh" },
        cwd: box.work,
        encoding: "utf8",
      }).stdout;
    tmux("new-session", "-d", "-x", "80", "-y", "40", "sh");
    onTestFinished(() => void tmux("kill-server"));
    const shows = async (pattern, ...flags) => {
      await eventually(() => pattern.test(tmux("capture-pane", "-p")));
      return tmux("capture-pane", "-p", ...flags);
    };
    return { type: (line) => tmux("send-keys", line, "Enter"), shows };
  }

  test("a waiting send shows its state and the agent's activity, then leaves only the reply", async () => {
    const box = sandbox();
    const frames =
      "print({ type: 'thread.started', thread_id: '01a2d6d5-4690-7673-ae9c-d0ccba742641' }); print({ type: 'turn.started' }); print({ type: 'item.started', item: { id: 'c', type: 'command_execution', command: 'npm test' } });";
    box.agent(
      `${frames} await until('go'); print({ type: 'item.completed', item: { id: 'm', type: 'agent_message', text: 'All green\\n' + bind } }); print({ type: 'turn.completed' })`,
      "codex",
    );
    const { type, shows } = terminal(box);
    type("q2c send --to codex --payload x --request-id r1");
    await shows(/STARTED \ds, waiting for the receiver \(codex\).*\n +\ds ago: .*npm test/);
    await eventually(async () => (await box.q2c("trace", "r1")).json._timeline.some(({ ev }) => ev === "progress"));
    box.mark("go");
    expect(await shows(/All green\n\n✓ ACKED r1/)).not.toContain("waiting for");
  });

  test("colour is on by default and off with NO_COLOR", async () => {
    const box = sandbox();
    await box.q2c("send", "--to", "inproc", "--payload", "x");
    const { type, shows } = terminal(box);
    type("NO_COLOR=1 q2c list");
    expect(await shows(/ACKED/, "-e")).not.toContain("\x1b[");
    type("q2c list");
    expect(await shows(/ACKED[\s\S]*ACKED/, "-e")).toContain("\x1b[32mACKED");
  });
});
