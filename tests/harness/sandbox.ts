import { spawn } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import which from "which";

export const ROOT = resolve(__dirname, "../..");
export const BIN = join(ROOT, "bin/q2c");
export const FIXTURES = join(ROOT, "tests/fixtures");

// The only programs on a test's PATH, so that no agent CLI of the machine can be found.
const PROGRAMS = "sh env cat sleep head tail git mkdir mktemp rm ln touch dirname tr date".split(" ");

export interface Result {
  code: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into arbitrary output
  json: any;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into arbitrary output
  error: any;
}

export interface RunOptions {
  env?: Record<string, string>;
  /** `null` leaves stdin open. */
  input?: string | Buffer | null;
  cwd?: string;
}

/** A home, a workspace and an environment built from nothing. It needs no test runner, so the tools use it too. */
export class Sandbox {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "q2c-")));
  readonly home = join(this.root, "home");
  readonly work = join(this.root, "work");
  readonly env: Record<string, string> = {
    PATH: join(this.root, "bin"),
    HOME: join(this.root, "user"),
    XDG_CACHE_HOME: join(ROOT, "node_modules/.cache"),
    Q2C_HOME: this.home,
    SANDBOX: this.root,
    ...(process.env.PROCESS_TABLE === "ps" && { NODE_OPTIONS: `--require ${join(FIXTURES, "as-macos.cjs")}` }),
  };

  constructor() {
    for (const directory of [this.work, this.env.PATH, this.env.HOME]) mkdirSync(directory);
    for (const name of PROGRAMS) symlinkSync(which.sync(name), join(this.env.PATH, name));
    symlinkSync(process.execPath, join(this.env.PATH, "node"));
    symlinkSync(BIN, join(this.env.PATH, "q2c"));
  }

  spawn(program: string, args: string[], { env, input = "", cwd = this.work }: RunOptions = {}) {
    const child = spawn(program, args, { cwd, env: { ...this.env, ...env } });
    const out: Buffer[] = [];
    const err: Buffer[] = [];
    child.stdout.on("data", (chunk) => out.push(chunk));
    child.stderr.on("data", (chunk) => err.push(chunk));
    child.stdin.on("error", () => {});
    if (input !== null) child.stdin.end(input);
    const done = new Promise<Result>((finish) =>
      child.on("close", (code, signal) => {
        const [stdout, stderr] = [out, err].map((chunks) => Buffer.concat(chunks).toString());
        finish({
          code,
          signal,
          stdout,
          stderr,
          json: parse(stdout),
          error: parse(stderr.trim().split("\n").at(-1) ?? ""),
        });
      }),
    );
    return { child, done };
  }

  start(args: string[], options?: RunOptions) {
    return this.spawn(process.execPath, [BIN, ...args], options);
  }

  run(args: string[], options?: RunOptions) {
    return this.start(args, options).done;
  }

  q2c(...args: string[]) {
    return this.run(args);
  }

  shell(script: string, options?: RunOptions) {
    return this.spawn("/bin/sh", ["-c", script], options).done;
  }

  async session(adapter: string, label: string, ...flags: string[]): Promise<string> {
    const { json, stderr } = await this.q2c("sessions", "create", "--adapter", adapter, "--label", label, ...flags);
    if (!json) throw new Error(stderr);
    return json.session_id;
  }

  async record(id: string) {
    return (await this.q2c("inspect", id)).json?.record;
  }

  /** Writes a file in the workspace, or wherever an absolute `name` says. */
  write(name: string, content: string | Buffer, mode = 0o644) {
    const path = resolve(this.work, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
    return path;
  }

  config(settings: object) {
    this.write(join(this.home, "config.json"), JSON.stringify(settings));
  }

  /** Makes `adapter` run a stand-in whose body is `code`, with the names of fixtures/agent-kit.cjs in scope. */
  agent(code = "reply('done')", adapter = "qoder") {
    const kit = JSON.stringify(join(FIXTURES, "agent-kit.cjs"));
    const names = "{ fs, cp, args, text, bind, session, launch, isResult, print, frame, reply, until, mark, q2c }";
    const script = `#!${process.execPath}\nconst ${names} = require(${kit});\n(async () => { ${code} })();\n`;
    this.env[`Q2C_${adapter.toUpperCase()}_CMD`] = this.write(join(this.root, `${adapter}.cjs`), script, 0o755);
    this.env.Q2C_LIVE = "1";
  }

  /** Makes the Qoder adapter run fixtures/quick-agent.sh. */
  quickAgent() {
    Object.assign(this.env, { Q2C_QODER_CMD: join(FIXTURES, "quick-agent.sh"), Q2C_LIVE: "1" });
  }

  lines(name: string) {
    const path = join(this.root, name);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  }

  /** What each launch of a stand-in was given. */
  launches() {
    return this.lines("launches.jsonl").map((line) => JSON.parse(line));
  }

  /** Lets a stand-in past `until(name)`. */
  mark(name: string) {
    writeFileSync(join(this.root, name), "");
  }

  marked(name: string) {
    return eventually(() => existsSync(join(this.root, name)));
  }

  /** The live processes that this sandbox started, known by its variable in their environment. Linux only. */
  processes() {
    const pids = existsSync("/proc/self") ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
    return pids
      .map(Number)
      .filter((pid) =>
        ignoringErrors(() => readFileSync(`/proc/${pid}/environ`, "latin1").includes(`SANDBOX=${this.root}\0`)),
      );
  }

  dispose() {
    for (const pid of this.processes()) ignoringErrors(() => process.kill(pid, "SIGKILL"));
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Waits until `probe` gives something truthy, and returns that. */
export async function eventually<T>(probe: () => T | Promise<T>, timeoutMs = 30_000): Promise<T> {
  for (
    const deadline = Date.now() + timeoutMs;
    Date.now() < deadline;
    await new Promise((resume) => setTimeout(resume, 20))
  ) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`still not true: ${probe}`);
}

function parse(text: string) {
  return ignoringErrors(() => JSON.parse(text));
}

function ignoringErrors<T>(call: () => T) {
  try {
    return call();
  } catch {
    return undefined;
  }
}
