import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT, type RunOptions, Sandbox } from "./sandbox";

export { BIN, eventually, FIXTURES, ROOT, type Sandbox } from "./sandbox";

/** A sandbox that is removed, with its processes, when the test ends. */
export function sandbox() {
  const box = new Sandbox();
  onTestFinished(() => box.dispose());
  return box;
}

export function sha256(data: string | Buffer) {
  return createHash("sha256").update(data).digest("hex");
}

export function handoffFile(box: Sandbox, id: string, name = "") {
  return join(box.home, "store/handoffs", sha256(id).slice(0, 32), name);
}

/** Every path under a directory, with its content's digest. */
export function snapshot(directory: string) {
  const paths = readdirSync(directory, { recursive: true }).map((name) => join(directory, String(name)));
  return Object.fromEntries(
    paths.sort().map((path) => [path, lstatSync(path).isFile() ? sha256(readFileSync(path)) : ""]),
  );
}

/** A stand-in that says it has started, and answers once the test has called `box.mark("go")`. */
export const SLOW_AGENT = "mark('started'); await until('go'); reply('done')";

/** Starts `send --request-id r1` to a slow stand-in, and returns when its turn is running. */
export async function midTurn(box: Sandbox, flags: string[] = [], code = SLOW_AGENT) {
  box.agent(code);
  const send = box.start(["send", "--to", "qoder", "--payload", "work", "--request-id", "r1", ...flags]);
  await box.marked("started");
  return send;
}

export async function kill(send: ReturnType<Sandbox["start"]>, signal: NodeJS.Signals = "SIGKILL") {
  send.child.kill(signal);
  return send.done;
}

/** Runs `body` as a program of its own, in which `q2c` is the built library opened on the sandbox. It prints what `body` returns. */
export function useLibrary(box: Sandbox, body: string, options?: RunOptions) {
  const script = `const { openQ2c, Q2cError } = require(${JSON.stringify(join(ROOT, "dist/library/main.cjs"))});
    const fs = require("node:fs");
    openQ2c().then(async (q2c) => { ${body} }).then((result) => console.log(JSON.stringify(result)));`;
  return box.spawn(process.execPath, ["-e", script], options).done;
}

export const GIT_COMMIT = "git -c user.name=t -c user.email=t@example.test commit -q";

/** Makes a git repository with one commit, at a path in the workspace. */
export async function repository(box: Sandbox, name = ".") {
  await box.shell(
    `git init -q -b main ${name}; cd ${name}; mkdir sub; echo one >a.txt; echo x >sub/b.txt; git add .; ${GIT_COMMIT} -m first`,
  );
  return join(box.work, name);
}

export const jsonl = (...lines) =>
  lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");

/** The JSON on each line of a command's output. */
export function reports({ stdout }: { stdout: string }) {
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
