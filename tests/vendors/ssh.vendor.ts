import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type Machine, test } from "./support/machine";
import { startSshd } from "./support/sshd";

async function configureBox(machine: Machine) {
  const sshd = await startSshd(machine);
  const cwd = join(machine.root, "far-project");
  mkdirSync(cwd);
  machine.write(".q2c/config.json", { adapters: { box: { type: "acp", cmd: [...sshd.ssh, "gemini", "--acp"], cwd } } });
  return { ...sshd, cwd };
}

test("an agent behind ssh works in the far directory and remembers its session", async ({ machine }) => {
  const { cwd } = await configureBox(machine);
  const first = await machine.send("box", "the word is marmalade");
  expect(first).toMatchObject({ exitCode: 0, state: "ACKED", reply: "pong", access: "inherit" });
  expect(machine.model.calls[0].history).toContain(cwd);
  expect(await machine.send(first.receiver, "what was the word?")).toMatchObject({ state: "ACKED" });
  expect(machine.model.calls[1].history).toContain("marmalade");
});

test("a connection dropped mid-turn parks the handoff, and nothing launches it again", async ({ machine }) => {
  const box = await configureBox(machine);
  const { arrived } = machine.model.hold();
  const sending = machine.send("box", "hello", "--request-id", "far");
  await arrived(sending);
  box.dropConnections();
  const parked = { exitCode: 1, state: "DELIVERY_FAILED", failure_class: "UNKNOWN" };
  expect(await sending).toMatchObject(parked);

  await machine.q2c("recover");
  expect(await machine.q2c("send", "--join", "far")).toMatchObject(parked);
  expect(box.connections()).toBe(1);
  expect(machine.model.calls).toHaveLength(1);
});

test("a host that is down parks the handoff as unavailable, in ssh's own words", async ({ machine }) => {
  (await configureBox(machine)).stop();
  const sent = await machine.send("box", "hello");
  expect(sent).toMatchObject({ exitCode: 1, failure_class: "ADAPTER_UNAVAILABLE" });
  expect(sent.why).toContain("Connection refused");
});
