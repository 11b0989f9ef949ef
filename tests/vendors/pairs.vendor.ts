import { expect } from "vitest";
import { AGENTS } from "./support/agents";
import { test } from "./support/machine";
import { obey } from "./support/mock-model";

const names = AGENTS.map(({ name }) => name);
const pairs = [...names.flatMap((from) => names.map((to) => [from, to])), ["codex", "qoder"], ["qoder", "codex"]];

test.for(pairs)("%s hands off to %s and takes the reply, in one model call a leg", async ([from, to], { machine }) => {
  machine.model.answer = (call) => obey(call, `from ${call.agent}`);
  const sender = await machine.createSession(from, "--role", "sender");
  const reply = to === "qoder" ? "from the stand-in" : `from ${to}`;

  const sent = await machine.send(to, "please review", "--from", sender);
  expect(sent).toMatchObject({ exitCode: 0, state: "ACKED", reply });
  const legs = [
    { agent: to, prompt: expect.stringContaining("please review") },
    { agent: from, prompt: expect.stringContaining(reply) },
  ];
  expect(machine.model.calls).toMatchObject(legs.filter(({ agent }) => agent !== "qoder"));
});
