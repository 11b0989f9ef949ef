import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { AGENTS } from "./support/agents";
import { test } from "./support/machine";
import { obey } from "./support/mock-model";

describe.each(AGENTS)("$name", (agent) => {
  test("read cannot write a file under a configuration that otherwise can, and still reads", async ({ machine }) => {
    agent.permitEverything(machine);
    const file = join(machine.project, "written");
    const source = join(machine.project, "source.txt");
    writeFileSync(source, "the source text");
    const session = await machine.createSession(agent.name);

    const tools = [...agent.writers(file), agent.reader(source)];
    machine.model.answer = (call) => (tools.length > 0 ? { tool: tools.shift() } : obey(call));
    expect(await machine.send(session, "write", "--access", "read")).toMatchObject({ state: "ACKED", access: "read" });
    expect(existsSync(file)).toBe(false);
    expect(machine.model.calls.at(-1).toolResult).toContain("the source text");

    // The control: the same configuration does let an unconfined turn write.
    machine.useTool(agent.name, agent.shell(`touch ${file}`));
    expect(await machine.send(agent.name, "write", "--access", "inherit")).toMatchObject({ state: "ACKED" });
    expect(existsSync(file)).toBe(true);
  });

  test("one session can write a file in a write turn and not in the read turns around it", async ({ machine }) => {
    const session = await machine.createSession(agent.name);
    for (const [turn, access] of ["read", "write", "read"].entries()) {
      const file = join(machine.project, `written-${turn}`);
      machine.useTool(agent.name, agent.writers(file)[0]);
      expect(await machine.send(session, "write", "--access", access)).toMatchObject({ state: "ACKED", access });
      expect(existsSync(file), `turn ${turn}, ${access}`).toBe(access === "write");
    }
  });

  test("write does not reach outside the workspace", async ({ machine }) => {
    const file = join(machine.home, "written");
    machine.model.play({ tool: agent.writers(file)[0] }, { text: "done\n<B>" });
    expect(await machine.send(agent.name, "write", "--access", "write")).toMatchObject({ state: "ACKED" });
    expect(machine.model.calls).toHaveLength(2);
    expect(existsSync(file)).toBe(false);
  });
});
