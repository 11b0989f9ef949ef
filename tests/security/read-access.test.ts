import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { acpAgent, replayAgent } from "../adapters/stand-ins";
import { repository, sandbox } from "../harness";

const CODEX = (
  body,
) => `print({ type: 'thread.started', thread_id: '01a2d6d5-4690-7673-ae9c-d0ccba742641' }); print({ type: 'turn.started' });
  print({ type: 'item.completed', item: { type: 'agent_message', text: ${body} + '\\n' + bind } }); print({ type: 'turn.completed' })`;

test.each([
  ["its own variables", "process.env"],
  ["no variables", "{ PATH: process.env.PATH, Q2C_HOME: process.env.Q2C_HOME }"],
  ["another home", "{ ...process.env, Q2C_HOME: process.env.SANDBOX + '/other' }"],
])("a read turn can look at the records and change nothing, with %s", async (_, env) => {
  const box = sandbox();
  const lines = [
    "send --to inproc x",
    "send --join r1",
    "retry-delivery r1",
    "recover",
    "cancel r1",
    "sessions create --adapter inproc",
    "list",
  ];
  const run = `(line) => cp.spawnSync('q2c', line.split(' '), { env: ${env}, encoding: 'utf8' }).stderr.match(/[A-Z_]{9,}|$/)[0]`;
  box.agent(CODEX(`JSON.stringify(${JSON.stringify(lines)}.map(${run}))`), "codex");
  const { reply } = (await box.q2c("send", "--to", "codex", "x", "--request-id", "r1")).json;
  expect(JSON.parse(reply)).toEqual([...Array(6).fill("READ_ONLY_CALLER"), ""]);
});

test("a checkout's instructions are passed on with their imports, but never a file that they link to outside it", async () => {
  const claude = replayAgent("claude", [{}]);
  const { box } = claude;
  await repository(box);
  box.write("CLAUDE.md", "Be brief.\n@AGENTS.md\n@../private.md\n");
  box.write("AGENTS.md", "Use tabs.");
  symlinkSync(box.write("../private.md", "my private notes"), join(box.work, "sub/CLAUDE.md"));
  await claude.send("--workspace", "sub");
  expect(
    ["Be brief.", "Use tabs.", "my private notes"].map((text) => claude.launches()[0].stdin.includes(text)),
  ).toEqual([true, true, false]);
});

test("under write an ACP edit is judged on the whole tool call and its real path", async () => {
  const at = (path) => ({ locations: [{ path }] });
  const asks = [
    [{ ask: { kind: "edit" } }, "reject"],
    [{ ask: { kind: "delete", locations: [] } }, "reject"],
    [{ call: { kind: "edit", ...at("inside.txt") }, ask: {} }, "allow"],
    [{ call: { kind: "edit", ...at("../outside.txt") }, ask: { kind: "edit", ...at("inside.txt") } }, "reject"],
    [{ ask: { kind: "edit", ...at("out/file") } }, "reject"],
    [{ ask: { kind: "edit", ...at("out/../file") } }, "reject"],
    [{ ask: { kind: "edit", ...at("dangling") } }, "reject"],
    [
      { ask: { kind: "edit", ...at("inside.txt"), content: [{ type: "diff", path: "/etc/hosts", newText: "" }] } },
      "reject",
    ],
    [{ ask: { kind: "execute", title: "make test", rawInput: { command: "rm -r ." } } }, "reject"],
    [{ ask: { kind: "execute", title: "make test -j 'a b'" } }, "allow"],
    [{ ask: { kind: "execute", title: "make tests" } }, "reject"],
  ];
  const agent = acpAgent({
    "session/prompt": [...asks.map(([step], index) => ({ ...step, id: `t${index}` })), { say: "<BIND>" }],
  });
  symlinkSync(agent.box.env.HOME, join(agent.box.work, "out"));
  symlinkSync("../not-there-yet", join(agent.box.work, "dangling"));
  expect((await agent.send("--access", "write", "--allow", "make test")).denied).toHaveLength(9);
  expect(agent.received().flatMap(({ result }) => result?.outcome.optionId ?? [])).toEqual(
    asks.map(([, answer]) => `id-${answer}_once`),
  );
});
