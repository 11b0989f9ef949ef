import { statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { isCredentialName } from "../security/paths";
import { readHead } from "../support/durable";
import { unless } from "../support/errno";
import { projectLevels } from "../support/project";
import { realPath } from "../support/real-path";

const MAX_BYTES = 32 * 1024;

/** A project's instructions for agents: at each level down to the workspace, the first of `names` that is there. */
export function projectInstructions(workspace: string, names: readonly string[]): { path: string; text: string }[] {
  if (names.length === 0) return [];
  const levels = projectLevels(workspace);
  // A stranger's checkout could link such a file to one of the user's own.
  const isSafe = (path: string): boolean => {
    const real = relative(levels[0] ?? workspace, realPath(path)).split(sep);
    return !real.some((step) => step === ".." || step === ".git" || isCredentialName(step));
  };
  const read = (path: string): { path: string; text: string }[] => {
    const isFile = unless(["ENOTDIR", "EACCES", "ELOOP"], () => statSync(path, { throwIfNoEntry: false })?.isFile());
    const head = isFile && isSafe(path) && unless(["EACCES"], () => readHead(path, MAX_BYTES));
    if (!head) return [];
    return [{ path, text: head.toString() + (head.length === MAX_BYTES ? "\n[The rest is in the file.]" : "") }];
  };
  return levels.flatMap((level) => {
    const found = names.flatMap((name) => read(join(level, name))).slice(0, 1);
    // Many such files only import another with a line like "@AGENTS.md".
    const imports = found.flatMap(({ path, text }) =>
      [...text.matchAll(/^@(\S+\.md)\s*$/gm)].map(([, name = ""]) => join(dirname(path), name)),
    );
    return [...found, ...[...new Set(imports)].slice(0, 5).flatMap(read)];
  });
}
