import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import type { Diff } from "../../artifacts/git";
import { Git } from "../../artifacts/git";
import type { Material } from "../../artifacts/material";
import { requireRoom } from "../../artifacts/material";
import { isCommitId, validateRevision } from "../../protocol/draft";
import { Q2cError } from "../../protocol/errors";
import { resolveSafely } from "../../security/paths";
import { unless } from "../../support/errno";
import { workTreeOf } from "../../support/project";
import { isInside } from "../../support/real-path";
import type { Env } from "../../support/surroundings";
import type { Call } from "../context";
import type { Order } from "./order";

export interface Gathered {
  material: Material[];
  /** The commit's SHA, where the repository has it. */
  commit: string;
  warnings: string[];
}

interface Where {
  /** A directory of the repository that `--diff` and `--commit` are about. */
  repository: string;
  /** `--repo` names a repository that is not on this machine. */
  isRemoteRepo: boolean;
}

/** Reads a send's material from its files and from git. */
export async function gatherMaterial({ cwd, env }: Call, order: Order, where: Where): Promise<Gathered> {
  const { input, attach = [], diff, base, draft } = order;
  const gathered: Gathered = { material: input ? [input] : [], commit: draft.commit_ref ?? "", warnings: [] };
  const addDiff = ({ bytes, leftOut }: Diff, described: Omit<Material, "bytes">): void => {
    gathered.material.push({ ...described, type: "diff", bytes });
    if (leftOut.length > 0)
      gathered.warnings.push(`credential files are left out of the diff: ${leftOut.slice(0, 5).join(", ")}`);
  };
  if (diff || base !== undefined) {
    const title = base === undefined ? "the uncommitted changes" : `the changes since the merge base with ${base}`;
    addDiff(await workDiff(where.repository, base, env), { title, name: "changes.diff" });
  }
  if (gathered.commit) {
    const git = new Git(where.repository, env);
    const found = await git.resolve(gathered.commit);
    if (typeof found === "string") {
      gathered.commit = found;
      addDiff(await git.commitDiff(found), {
        title: `commit ${found} and its diff`,
        name: "commit.diff",
        byPath: true,
      });
    } else if (!isCommitId(gathered.commit)) {
      throw new Q2cError("BAD_COMMIT_REF", `"${gathered.commit}" names no commit in ${where.repository}`);
    } else if (!where.isRemoteRepo)
      gathered.warnings.push(`commit ${gathered.commit} is not in ${where.repository}, so its diff was not sent`);
  }
  const files = attach.map((typed) => locateAttachment(cwd, typed));
  requireRoom(
    files.length,
    files.reduce((sum, { size }) => sum + size, 0),
  );
  for (const { typed, path } of files) {
    const bytes = unless(["EACCES"], () => readFileSync(path));
    if (!bytes) throw new Q2cError("INPUT_UNREADABLE", `cannot read --attach ${typed}: permission denied`);
    gathered.material.push({ title: `the file ${JSON.stringify(typed)}`, name: basename(typed), bytes });
  }
  return gathered;
}

async function workDiff(directory: string, base: string | undefined, env: Env): Promise<Diff> {
  const root = workTreeOf(directory);
  if (!root) throw new Q2cError("GIT_FAILED", `a diff needs a git repository, and ${directory} is in none`);
  const diff = await new Git(root, env).workDiff(base === undefined ? undefined : validateRevision(base));
  if (diff.bytes.length > 0) return diff;
  const cause =
    base === undefined
      ? "has no uncommitted change; --base or --commit sends commits"
      : `has no change since its merge base with ${base}`;
  throw new Q2cError(
    "EMPTY_DIFF",
    `${root} ${diff.leftOut.length > 0 ? "has changes only in credential files" : cause}`,
  );
}

function locateAttachment(cwd: string, typed: string): { typed: string; path: string; size: number } {
  const path = resolveSafely(cwd, typed);
  const stats = unless(["ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"], () => statSync(path));
  // What is under /proc is no file of the user's, and holds the environment's keys.
  if (stats?.isFile() && !isInside("/proc", path)) return { typed, path, size: stats.size };
  throw new Q2cError(
    "INPUT_UNREADABLE",
    `cannot read --attach ${typed}: it ${stats ? "is not a regular file" : "does not exist"}`,
  );
}
