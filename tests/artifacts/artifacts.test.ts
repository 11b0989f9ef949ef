import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox, sha256 } from "../harness";

const SEND = ["send", "--to", "inproc", "--payload", "x", "--request-id", "r1"];
const COMMIT =
  "git init -q . && git -c user.name=t -c user.email=t@example.test commit -qm one --allow-empty && git rev-parse HEAD";
const states = async (box) => (await box.q2c("inspect", "r1")).json.artifact_verification.map(({ state }) => state);

test("all nine types are pinned, shown to the agent and verified later", async () => {
  const box = sandbox();
  box.agent();
  const commit = (await box.shell(COMMIT)).stdout.trim();
  const files = ["file", "diff", "patch", "log", "test_report", "screenshot"];
  for (const type of files) box.write(`${type}@2x`, type);
  for (const name of ["b/c", "a", ".env", "node_modules/x", ".git/y"]) box.write(`pack/${name}`, name);
  const specs = [
    ...files.map((type) => `${type}=${type}@2x@${sha256(type).toUpperCase()} `),
    "evidence_package=pack",
    `git_commit=${commit}`,
    "generic_uri=urn:x",
  ];
  await box.q2c(...SEND.with(2, "qoder"), "--commit", commit, ...specs.flatMap((spec) => ["--artifact", spec]));
  const refs = (await box.record("r1")).envelope.artifact_refs;
  expect(refs[1]).toEqual({ type: "diff", ref: join(box.work, "diff@2x"), digest: sha256("diff"), size_bytes: 4 });
  expect(refs[6].digest).toBe(sha256(`a\t${sha256("a")}\nb/c\t${sha256("b/c")}`));
  expect(box.launches()[0].text).toContain(`Commit: ${commit}\nArtifact: file=${refs[0].ref}@${refs[0].digest}\n`);
  expect(await states(box)).toEqual([...Array(8).fill("OK"), "UNVERIFIABLE", "OK"]);
  rmSync(refs[0].ref);
  box.write("pack/new", "");
  expect(await states(box)).toEqual(["MISSING", ...Array(5).fill("OK"), "DIVERGED", "OK", "UNVERIFIABLE", "OK"]);
  expect((await box.q2c(...SEND, "--request-id", "r2", "--artifact", "git_commit=abcdef0")).error.code).toBe(
    "ARTIFACT_MISSING",
  );
});

test("an artifact that changes before the first launch parks the handoff, and a retry records that", async () => {
  const box = sandbox();
  await box.q2c(...SEND, "--artifact", `file=${box.write("a.txt", "one")}`, "--no-wait");
  box.write("a.txt", "two");
  expect((await box.q2c("send", "--join", "r1")).json).toMatchObject({
    state: "DELIVERY_FAILED",
    reason_code: "ARTIFACT_DIVERGED",
  });
  expect((await box.q2c("retry-delivery", "r1")).code).toBe(0);
  expect((await box.q2c("trace", "r1", "--format", "jsonl")).stdout).toMatch(
    new RegExp(`artifact_drift.*${sha256("two")}`),
  );
});

test("the caller's project is its git root, and allowed_workspaces replaces it", async () => {
  const box = sandbox();
  await box.shell(COMMIT);
  for (const name of ["src/token.ts", "docs/deep/a", "../else/deep/a", "../elsewhere/a"]) box.write(name, "");
  const codeOf = async (...flags) =>
    (await box.run(["send", "--to", "inproc", "--payload", "x", ...flags], { cwd: join(box.work, "docs/deep") })).error
      ?.code;
  expect(await codeOf("--artifact", "file=../../src/token.ts")).toBeUndefined();
  box.config({ allowed_workspaces: [join(box.root, "else")] });
  expect([
    await codeOf(),
    await codeOf("--workspace", join(box.root, "elsewhere")),
    await codeOf("--workspace", join(box.root, "else/deep")),
  ]).toEqual(["WORKSPACE_NOT_ALLOWED", "WORKSPACE_NOT_ALLOWED", undefined]);
  box.env.Q2C_ALLOW_OUTSIDE_REFS = "1";
  expect(await codeOf("--workspace", join(box.root, "elsewhere"))).toBe("WORKSPACE_NOT_ALLOWED");
  box.config({});
  expect([
    await codeOf("--artifact", `file=${box.root}/elsewhere/a`),
    await codeOf("--artifact", `file=${box.write("../.ssh/config", "")}`),
  ]).toEqual([undefined, "REF_IS_CREDENTIAL_PATH"]);
});
