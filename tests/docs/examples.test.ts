import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { handoffFile, ROOT, sandbox } from "../harness";

const CODEX = `print({ type: 'thread.started', thread_id: '01a2d6d5-4690-7673-ae9c-d0ccba742641' }); print({ type: 'turn.started' });
  print({ type: 'item.completed', item: { id: 'm', type: 'agent_message', text: 'No bugs\\n' + bind } }); print({ type: 'turn.completed' })`;

async function repository() {
  const box = sandbox();
  await box.shell(
    "git init -q .; for n in 1 2; do echo $n >a.txt; git add .; git -c user.name=t -c user.email=t@example.test commit -qm $n; done",
  );
  const example = (line, env = {}) => box.shell(`sh ${join(ROOT, "examples")}/${line}`, { env });
  return { box, example };
}

test("the README's shell blocks run, one after another", async () => {
  const { box } = await repository();
  const [install, ...blocks] = [...readFileSync(join(ROOT, "README.md"), "utf8").matchAll(/^```sh\n(.*?)^```$/gms)].map(
    ([, block]) => block,
  );
  // tools/check-install.sh runs that one, in a fresh clone.
  expect(install).toContain("npm install --global");
  box.agent(CODEX, "codex");
  box.agent(
    "print({ ...frame('Fixed\\n' + bind), session_id: args[args.findIndex((arg) => /^--(session-id|resume)$/.test(arg)) + 1] })",
    "claude",
  );
  box.write("a.txt", "changed");
  expect(await box.shell(`set -e\n${blocks.join("")}`, { env: { Q2C_LIVE: "" } })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("\nFixed\n"),
  });
  expect((await box.q2c("list")).json.counts_by_state).toEqual({ ACKED: 8 });
});

test("quickstart.sh reaches ACKED", async () => {
  const { example } = await repository();
  expect(await example("quickstart.sh")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('"state_now":"ACKED"'),
  });
});

test("review-handoff.sh hands over the commit and its diff, and takes each of its four branches", async () => {
  const { box, example } = await repository();
  box.agent("reply(fs.readFileSync(/diff=(.+)@/.exec(text)[1], 'utf8'))");
  expect(await example("review-handoff.sh qoder")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("-1\n+2"),
    stderr: expect.stringContaining("verified"),
  });
  expect(await example("review-handoff.sh", { Q2C_LB_MODE: "no-ack" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No reply"),
  });
  expect(await example("review-handoff.sh nobody")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Refused"),
  });
  writeFileSync(handoffFile(box, box.launches()[0].env.Q2C_PARENT, "events.jsonl"), "");
  expect(await example("review-handoff.sh qoder")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("cannot be read"),
  });
});

test("fan-out.sh prints three answers, and fails if one is missing", async () => {
  const { box, example } = await repository();
  box.agent("reply(text.split('\\n')[1])");
  const line = `fan-out.sh 'Is "it" $safe?' qoder loopback inproc`;
  expect(await example(line)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^(== qoder\nIs "it" \$safe\?\n|== (loopback|inproc)\nloopback.+\n){3}$/),
  });
  expect((await example(line, { Q2C_LB_MODE: "no-ack" })).code).toBe(1);
});

test("ci-review.sh collects its detached review once, and exits as its tests do", async () => {
  const { box, example } = await repository();
  box.agent("await until('go'); reply('reviewed')");
  box.env.REVIEWER = "qoder";
  expect(await example(`ci-review.sh sh -c ': >../go'`)).toMatchObject({ code: 0, stdout: "reviewed\n" });
  expect(await example("ci-review.sh sh -c 'exit 5'")).toMatchObject({ code: 5, stdout: "reviewed\n" });
  expect(box.launches()).toHaveLength(1);
});

test("library.mjs follows up in the session that it started", async () => {
  const box = sandbox();
  box.agent("reply(text.split('\\n')[1])");
  expect(await box.shell(`node ${join(ROOT, "examples/library.mjs")} qoder`)).toMatchObject({
    code: 0,
    stdout: "Which file here is the riskiest?\nHow would you test it?\n",
  });
  expect(new Set(box.launches().map(({ session }) => session)).size).toBe(1);
});

test("the programs in docs/library.md run", async () => {
  const box = sandbox();
  await box.shell("mkdir node_modules");
  symlinkSync(ROOT, join(box.work, "node_modules/q2c"));
  const printed = [];
  for (const [, program] of readFileSync(join(ROOT, "docs/library.md"), "utf8").matchAll(/^```js\n(.*?)^```$/gms))
    printed.push((await box.shell(`node ${box.write("program.mjs", program)}`)).stdout);
  expect(printed).toEqual([
    expect.stringMatching(/^ACKED loopback received \d+ bytes\n20\d\d-/),
    expect.stringMatching(/^NO_SUCH_SESSION .*did you mean "loopback"/),
  ]);
});

test.each([
  ['{"verdict":"pass"}', 0, ""],
  ['{"verdict":"fail","findings":[{"file":"a.txt","line":1,"problem":"off by one"}]}', 10, "a.txt:1: off by one\n"],
  ["Looks good to me.", 1, ""],
])("ci-verdict.sh gates its step on the answer %s", async (answer, code, stdout) => {
  const { box, example } = await repository();
  box.agent(`reply(${JSON.stringify(answer)})`);
  expect(await example("ci-verdict.sh qoder HEAD~1")).toMatchObject({ code, stdout });
  expect(box.launches()[0].text).toContain("-1\n+2");
});
