import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Machine } from "./machine";

/** Starts a Codex thread the way its owner would, without q2c. */
export async function startThread(machine: Machine, ...flags: string[]): Promise<string> {
  const { stdout } = await machine.run("codex", ["exec", "--json", "--skip-git-repo-check", ...flags, "-"], "my notes");
  return JSON.parse(stdout.split("\n")[0]).thread_id;
}

/** Opens a new thread in Codex's terminal UI, under a tmux server that belongs to this machine. */
export async function openWindow(machine: Machine) {
  appendFileSync(
    join(machine.home, ".codex/config.toml"),
    `[projects."${machine.project}"]\ntrust_level = "trusted"\n`,
  );
  const thread = await startThread(machine);
  const tmux = (...args: string[]) => machine.run("tmux", ["-S", join(machine.root, "tmux"), ...args]);
  const screen = async () => (await tmux("capture-pane", "-p")).stdout;
  await tmux("new-session", "-d", "-x", "160", "-y", "100", "codex", "resume", thread);
  await expect.poll(screen).toMatch(/my notes[\s\S]*mock-model/);
  return {
    thread,
    screen,
    async type(text: string) {
      await tmux("send-keys", "-l", text);
      // An Enter that comes too soon after the text counts as part of a paste.
      const submit = async () => {
        await tmux("send-keys", "Enter");
        return machine.model.calls.at(-1)?.prompt;
      };
      await expect.poll(submit, { interval: 300 }).toContain(text);
    },
    close: () => tmux("kill-server"),
  };
}
