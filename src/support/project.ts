import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readIfFile } from "./durable";
import { isInside, realPath } from "./real-path";

/** The root of the git work tree that a directory lies in. Sandboxes leave empty `.git` directories, which are none. */
export function workTreeOf(directory: string): string | undefined {
  return ancestorsOf(directory).find((at) => existsSync(join(at, ".git/HEAD")) || linkedGitDirectory(at) !== undefined);
}

/** The work tree that a directory lies in, else the directory. */
export function projectOf(directory: string): string {
  const real = realPath(directory);
  return workTreeOf(real) ?? real;
}

/** The directory that all work trees of one repository share. */
export function repositoryOf(workTree: string): string {
  const own = linkedGitDirectory(workTree) ?? join(workTree, ".git");
  return realPath(resolve(own, readIfFile(join(own, "commondir"))?.trim() ?? "."));
}

/** The directories from a work tree's root down to `directory`, in which agents look for a project's files. */
export function projectLevels(directory: string): string[] {
  const root = projectOf(directory);
  return ancestorsOf(directory)
    .filter((at) => isInside(root, at))
    .reverse();
}

/** The directory itself comes first. */
export function ancestorsOf(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [directory] : [directory, ...ancestorsOf(parent)];
}

function linkedGitDirectory(directory: string): string | undefined {
  const target = /^gitdir: (.+)/.exec(readIfFile(join(directory, ".git")) ?? "")?.[1];
  return target && resolve(directory, target.trim());
}
