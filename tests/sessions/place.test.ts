import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reports, repository, sandbox } from "../harness";

async function twoProjects() {
  const box = sandbox();
  box.agent();
  const [a, b] = [await repository(box, "a"), await repository(box, "b")];
  const from = (cwd: string, line: string) => box.run(line.split(" "), { cwd });
  /** Where the turn ran, or why it was refused. */
  const ranIn = async (cwd: string, flags: string) => {
    const { json, error } = await from(cwd, `send x ${flags}`);
    if (json) expect(box.launches().at(-1).cwd).toBe(json.workspace);
    return json?.workspace ?? error.code;
  };
  return { box, a, b, from, ranIn };
}

describe("labels", () => {
  test("each project has its own, and another project's is refused by name", async () => {
    const { box, a, b, from, ranIn } = await twoProjects();
    await from(a, "sessions create --adapter qoder --label reviewer");
    const { error } = await from(b, "send --to reviewer x");
    expect(error).toMatchObject({ code: "WRONG_PROJECT", detail: expect.stringContaining(a) });
    expect((await box.shell(error.next, { cwd: b })).code).toBe(0);
    expect([await ranIn(a, "--to reviewer"), await ranIn(b, "--to reviewer")]).toEqual([a, b]);
    expect(new Set(box.launches().map(({ session }) => session)).size).toBe(2);
  });

  test("one made outside any project, or with --workspace, is found from anywhere", async () => {
    const { box, a, b, from, ranIn } = await twoProjects();
    await from(box.work, "sessions create --adapter qoder --label roaming");
    await from(a, "sessions create --adapter qoder --label pinned --workspace sub");
    expect([
      await ranIn(a, "--to roaming"),
      await ranIn(box.work, "--to roaming"),
      await ranIn(b, "--to roaming"),
      await ranIn(b, "--to pinned"),
    ]).toEqual([a, a, "WRONG_PROJECT", join(a, "sub")]);
  });

  test("sessions remove frees one, again and again, and keeps the history", async () => {
    const box = sandbox();
    for (const id of ["r1", "r2", "r3"]) {
      const session_id = await box.session("inproc", "reviewer");
      expect((await box.q2c("send", "--to", "reviewer", "x", "--request-id", id)).json.receiver).toBe(session_id);
      expect((await box.q2c("sessions", "remove", "reviewer")).json).toEqual({
        session_id,
        label: "reviewer",
        removed: true,
      });
    }
    expect([(await box.q2c("sessions", "list")).json, (await box.q2c("send", "--to", "reviewer", "x")).code]).toEqual([
      [],
      2,
    ]);
    expect([(await box.q2c("inspect", "r1", "--reply")).code, (await box.q2c("doctor")).code]).toEqual([0, 0]);
    expect((await box.q2c("expire", "--purge-before", "0s")).json.sessions_dropped).toBe(3);
    await box.session("inproc", "reviewer");
    expect([(await box.q2c("sessions", "list")).json.length, (await box.q2c("doctor")).code]).toEqual([1, 0]);
  });
});

describe("a session's directory", () => {
  test("is that of its first turn, and another project is refused it by id too", async () => {
    const { a, b, from, ranIn } = await twoProjects();
    const { receiver, request_id } = (await from(join(a, "sub"), "send --to qoder x")).json;
    for (const to of [receiver, request_id, request_id.slice(0, 9)])
      expect([await ranIn(a, `--to ${to}`), await ranIn(b, `--to ${to}`)]).toEqual([join(a, "sub"), "WRONG_PROJECT"]);
  });

  test("gives way to --workspace, unless the agent cannot move", async () => {
    const { a, b, from, ranIn } = await twoProjects();
    const movable = (await from(a, "send --to inproc x")).json.receiver;
    expect((await from(b, `send --to ${movable} x --workspace .`)).json.workspace).toBe(b);
    expect((await from(a, `send --to ${movable} x`)).json.workspace).toBe(a);
    const fixed = (await from(a, "send --to qoder x")).json.receiver;
    expect(await ranIn(a, `--to ${fixed} --workspace sub`)).toBe("WORKSPACE_NOT_ALLOWED");
  });

  test("holds for a send that was queued before the first turn, and for the sender's own turn", async () => {
    const { box, a, from } = await twoProjects();
    for (const label of ["reviewer", "author"]) await from(a, `sessions create --adapter qoder --label ${label}`);
    await from(join(a, "sub"), "send --to reviewer --from author x --no-wait --request-id late");
    await from(a, "send --to reviewer --from author x");
    await from(a, "send --join late");
    expect(box.launches().map(({ cwd }) => cwd)).toEqual([a, a, a, a]);
  });
});

describe("the path policy", () => {
  test("allows a sibling work tree of the same repository, and no other repository", async () => {
    const { box, a, ranIn } = await twoProjects();
    await box.shell("git -C a worktree add -q ../sibling");
    const sibling = join(box.work, "sibling");
    expect([
      await ranIn(a, "--to qoder --workspace ../sibling"),
      await ranIn(sibling, "--to qoder --workspace ../a"),
      await ranIn(a, "--to qoder --workspace ../b"),
    ]).toEqual([sibling, a, "WORKSPACE_NOT_ALLOWED"]);
  });

  test("does not take an empty .git directory for a repository", async () => {
    const box = sandbox();
    mkdirSync(join(box.root, ".git"));
    expect(
      (await box.q2c("send", "--to", "inproc", "x", "--artifact", `file=${box.write("../other.txt", "")}`)).error.code,
    ).toBe("REF_OUTSIDE_HOME");
  });

  test.each(["--workspace ../b", "--artifact file=../b/a.txt"])(
    "gives advice for %s that works, and leaves the project working",
    async (flags) => {
      const { box, a, from } = await twoProjects();
      const { detail } = (await from(a, `send --to inproc x ${flags}`)).error;
      box.config(JSON.parse(`{${/"allowed_workspaces": \[.*?\]/.exec(detail)}}`));
      expect([(await from(a, `send --to inproc x ${flags}`)).code, (await from(a, "send --to inproc x")).code]).toEqual(
        [0, 0],
      );
    },
  );
});

describe("following up", () => {
  test("the text form shows a command that reaches the same session", async () => {
    const box = sandbox();
    box.agent();
    const { stdout } = await box.q2c("send", "--to", "qoder", "x", "--format", "text");
    expect((await box.shell(/Follow up: (.+)/.exec(stdout)[1])).code).toBe(0);
    expect(box.launches().map(({ args }) => args.slice(1, 3))).toEqual(
      ["--session-id", "-r"].map((flag) => [flag, box.launches()[0].session]),
    );
  });

  test("a repeated --to asks each at once, heads each answer, and is safe to repeat in any order", async () => {
    const box = sandbox();
    box.agent("mark('in' + process.env.Q2C_PARENT.length); await until('in9'); await until('in11'); reply('done')");
    const ask = (...flags) =>
      box.q2c(
        "send",
        "x",
        "--request-id",
        "all",
        ...flags.flatMap((to) => (to.includes("-") ? to.split(" ") : ["--to", to])),
      );
    expect(
      reports(await ask("qoder", "qoder", "inproc"))
        .map(({ to, request_id }) => `${to} ${request_id}`)
        .sort(),
    ).toEqual(["inproc all/inproc", "qoder all/qoder", "qoder all/qoder/2"]);
    expect((await ask("inproc", "qoder", "--format text")).stdout).toMatch(/^== qoder\ndone\n/m);
    expect(box.launches()).toHaveLength(2);
    expect((await ask("inproc", "nobody")).code).toBe(2);
  });
});
