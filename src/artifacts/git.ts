import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { MAX_MATERIAL_BYTES } from "../protocol/envelope";
import { Q2cError } from "../protocol/errors";
import { isCredentialName } from "../security/paths";
import type { Env } from "../support/surroundings";

// Plumbing commands ignore the settings for people, such as colour and external diffs. These are the rest.
const SETTINGS = [
  "core.quotePath=false",
  "core.fsmonitor=false",
  "core.attributesFile=/dev/null",
  "core.splitIndex=false",
  "core.hooksPath=/dev/null",
  "diff.suppressBlankEmpty=false",
  "diff.renameLimit=1000",
  "diff.indentHeuristic=true",
  "i18n.logOutputEncoding=UTF-8",
];
const PATCH = ["--patch", "--find-renames", "--abbrev=12", "--no-ext-diff", "--no-textconv"];
const FILE_HEADER = /^(?=diff --git )/m;

export interface Diff {
  bytes: Buffer;
  /** The credential files that it would have held. */
  leftOut: string[];
}

/** Reads one repository, and never changes it. */
export class Git {
  readonly #directory: string;
  readonly #env: Env;

  constructor(directory: string, env: Env) {
    // A hook sets these for its own repository.
    const inherited = Object.entries(env).filter(
      ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|DIFF_OPTS|\w+_PATHSPECS)$/.test(name),
    );
    this.#directory = directory;
    // A partial clone would otherwise fetch a missing object from its remote.
    this.#env = {
      ...Object.fromEntries(inherited),
      GIT_OPTIONAL_LOCKS: "0",
      GIT_NO_LAZY_FETCH: "1",
      GIT_ALLOW_PROTOCOL: "",
    };
  }

  /** The commit that a revision names. Else git's exit status, which is 1 if there is no such commit; `undefined` with no git. */
  async resolve(revision: string): Promise<string | { exitCode: number | undefined }> {
    const { exitCode, stdout } = await this.#try(["rev-parse", "--quiet", "--verify", `${revision}^{commit}`]);
    return exitCode === 0 ? stdout.toString().trim() : { exitCode };
  }

  /** A commit's message, and what it changed from its first parent. */
  async commitDiff(commit: string): Promise<Diff> {
    const parent = await this.resolve(`${commit}^`);
    const [message, patch] = await Promise.all([
      this.#run(["rev-list", "--max-count=1", "--pretty=fuller", commit]),
      this.#run([
        "diff-tree",
        "-r",
        "--no-commit-id",
        ...PATCH,
        typeof parent === "string" ? parent : "--root",
        commit,
      ]),
    ]);
    return withoutCredentials(Buffer.concat([message, patch]));
  }

  /** The work tree against HEAD, or against its merge base with `base`, with the untracked files. */
  async workDiff(base: string | undefined): Promise<Diff> {
    const patches = await Promise.all([this.#trackedPatch(base), this.#untrackedPatch()]);
    return withoutCredentials(Buffer.concat(patches));
  }

  async #trackedPatch(base: string | undefined): Promise<Buffer> {
    const against = (tree: string): string[] => ["diff-index", ...PATCH, tree, "--"];
    if (base !== undefined) return this.#run(against(await this.#mergeBase(base)));
    const { exitCode, stdout } = await this.#try(against("HEAD"));
    if (exitCode === 0) return stdout;
    // A repository with no commit yet.
    return this.#run(against(typeof (await this.resolve("HEAD")) === "string" ? "HEAD" : await this.#emptyTree()));
  }

  async #mergeBase(base: string): Promise<string> {
    const { exitCode, stdout } = await this.#try(["merge-base", base, "HEAD"]);
    if (exitCode === 0) return stdout.toString().trim();
    const cause =
      exitCode === 1
        ? "shares no history with HEAD; a shallow clone needs more of it"
        : `is no commit in ${this.#directory}`;
    throw new Q2cError("BAD_COMMIT_REF", `--base "${base}" ${cause}`);
  }

  /** Listed in an index of their own with no times, git finds them all changed and reads them from the work tree. */
  async #untrackedPatch(): Promise<Buffer> {
    const listed = await this.#run(["ls-files", "--others", "--exclude-standard", "-z"]);
    // A name that ends in a slash is another repository.
    const names = listed
      .toString("latin1")
      .split("\0")
      .filter((name) => name !== "" && !name.endsWith("/"));
    if (names.length === 0) return Buffer.alloc(0);
    const tree = await this.#emptyTree();
    const scratch = mkdtempSync(join(this.#env.TMPDIR || "/tmp", "q2c-"));
    try {
      const env = { GIT_INDEX_FILE: join(scratch, "index") };
      const input = Buffer.from(names.map((name) => `100644 ${tree}\t${name}\0`).join(""), "latin1");
      await this.#run(["-c", "core.ignoreStat=false", "update-index", "-z", "--index-info"], { env, input });
      return await this.#run(["-c", "core.sparseCheckout=false", "diff-index", ...PATCH, tree, "--"], { env });
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }

  async #emptyTree(): Promise<string> {
    return (await this.#run(["hash-object", "-t", "tree", "/dev/null"])).toString().trim();
  }

  async #run(args: readonly string[], options?: { env?: Env; input?: Buffer }): Promise<Buffer> {
    const { exitCode, stdout, stderr } = await this.#try(args, options);
    if (exitCode === 0) return stdout;
    throw new Q2cError(
      "GIT_FAILED",
      exitCode === undefined ? "git is not installed" : `git failed in ${this.#directory}: ${stderr}`,
    );
  }

  async #try(
    args: readonly string[],
    { env, input }: { env?: Env; input?: Buffer } = {},
  ): Promise<{ exitCode: number | undefined; stdout: Buffer; stderr: string }> {
    const { execa } = await import("execa");
    const result = await execa(
      "git",
      ["-C", this.#directory, ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args],
      {
        cwd: "/",
        env: { ...this.#env, ...env },
        extendEnv: false,
        stdin: input ?? "ignore",
        encoding: "buffer",
        stripFinalNewline: false,
        maxBuffer: MAX_MATERIAL_BYTES,
        reject: false,
        cleanup: false,
      },
    );
    if (result.isMaxBuffer)
      throw new Q2cError("LIMIT_EXCEEDED", `the diff is over ${MAX_MATERIAL_BYTES / 2 ** 20} MiB`);
    const [stdout, stderr] = [result.stdout, result.stderr].map((bytes) => Buffer.from(bytes ?? []));
    return { exitCode: result.exitCode, stdout: stdout ?? Buffer.alloc(0), stderr: String(stderr).trim() };
  }
}

/** Every line of a file's content starts with a sign or a space, so only git's own lines can look like a header. */
function withoutCredentials(patch: Buffer): Diff {
  const leftOut: string[] = [];
  const kept = patch
    .toString("latin1")
    .split(FILE_HEADER)
    .filter((section) => {
      const paths =
        /^diff --git "?a\/(.*?)"? "?b\/(.*?)"?$/m.exec(section.slice(0, section.indexOf("\n")))?.slice(1) ?? [];
      const secret = paths.find((path) => path.split("/").some(isCredentialName));
      if (secret) leftOut.push(Buffer.from(secret, "latin1").toString());
      return !secret;
    });
  return { bytes: leftOut.length > 0 ? Buffer.from(kept.join(""), "latin1") : patch, leftOut };
}
