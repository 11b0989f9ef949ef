import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { handoffFile, sandbox } from "../harness";

const SEND = ["send", "--to", "inproc", "--payload", "x"];

async function withCache(args) {
  const box = sandbox();
  const directory = join(box.root, "cache/q2c");
  box.env.XDG_CACHE_HOME = join(box.root, "cache");
  await box.run(args);
  return { box, paths: readdirSync(directory).map((name) => join(directory, name)) };
}

test("the code cache is private, is not trusted once others can write it, and is not needed", async () => {
  const { box, paths } = await withCache(["version"]);
  const [path] = paths;
  const { ino, mode } = statSync(path);
  await box.q2c("version");
  expect([mode & 0o777, statSync(path).ino]).toEqual([0o600, ino]);
  chmodSync(path, 0o666);
  await box.q2c("version");
  expect(statSync(path).mode & 0o777).toBe(0o600);
  box.write(path, "garbage");
  expect((await box.q2c("version")).json.protocol_version).toBe("q2c/1");
  expect((await box.run(["version"], { env: { XDG_CACHE_HOME: path } })).code).toBe(0);
});

test("a code cache with a zeroed block is ignored and replaced", async () => {
  const { box, paths } = await withCache(SEND);
  const large = paths.filter((path) => statSync(path).size > 32_768);
  for (const path of large) writeFileSync(path, readFileSync(path).fill(0, 8192, 12_288));
  const damaged = large.map((path) => statSync(path).ino);
  expect(large.length).toBeGreaterThan(1);
  expect((await box.run(SEND)).json.state).toBe("ACKED");
  expect(large.filter((path, index) => statSync(path).ino === damaged[index])).toEqual([]);
});

test("Q2C_DEBUG=1 adds a stack that names source files", async () => {
  const box = sandbox();
  await box.run([...SEND, "--request-id", "r1"]);
  writeFileSync(handoffFile(box, "r1", "payload.txt"), "y");
  expect((await box.q2c("trace", "r1")).stderr).not.toContain("    at ");
  expect(await box.run(["trace", "r1"], { env: { Q2C_DEBUG: "1" } })).toMatchObject({
    code: 3,
    error: { code: "RECORD_DAMAGED" },
    stderr: expect.stringMatching(/ at .*src\/ledger\/handoff\.ts:\d+/),
  });
});
