import { readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { unless } from "./errno";

const UNRESOLVED = ["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "EACCES"];
const MAX_LINKS = 40;

/** Where a path leads, as far as it exists. A link to a file that does not exist yet is followed too. */
export function realPath(path: string, linksLeft = MAX_LINKS): string {
  const real = unless(UNRESOLVED, () => realpathSync.native(path));
  if (real !== undefined) return real;
  const directory = realPath(dirname(path), linksLeft);
  const here = join(directory, basename(path));
  const target = linksLeft > 0 ? unless([...UNRESOLVED, "EINVAL"], () => readlinkSync(here)) : undefined;
  return target === undefined ? here : realPath(pathFrom(directory, target), linksLeft - 1);
}

/** Not `resolve`, which would cancel `link/..` before the link has been followed. */
export function pathFrom(directory: string, typed: string): string {
  return isAbsolute(typed) ? typed : `${directory}/${typed}`;
}

export function isInside(root: string, path: string): boolean {
  return path === root || path.startsWith(join(root, sep));
}
