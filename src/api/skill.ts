import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Host } from "../adapters/contract";
import { packageFile } from "../process/self";
import { sha256 } from "../protocol/ids";
import { makeDirectory, readIfFile, removeFile, replaceFile } from "../support/durable";
import { realPath } from "../support/real-path";

/** The skill of q2c 0.2.0, which left no digest beside its copies. */
const FIRST_SKILL_SHA256 = "06a3d298cee65c4abc3532db3e36d0fa2f265f5f10090917a3deb0d8a75ce413";

export interface InstalledSkill {
  path: string;
  /** It was written now. False for a copy that is up to date, or that its user has edited. */
  installed: boolean;
  edited?: true;
  /** What the agent needs before it can run q2c. */
  rule?: string;
}

/** Installs or updates the Agent Skill. A copy that its user has edited is never touched. */
export async function installSkill(host: Host): Promise<InstalledSkill> {
  const skill = readFileSync(packageFile("docs", "SKILL.md"), "utf8");
  const pathIn = (directory: string): string => join(directory, "q2c", "SKILL.md");
  const path = pathIn(host.skillsDir());
  const former = host.formerSkillsDir && pathIn(host.formerSkillsDir());
  const rule = host.sandboxRule?.();
  const edited = [path, former].find((copy) => copy && isEdited(copy, skill));
  if (edited) return { path: edited, installed: false, edited: true, rule };
  const installed = readIfFile(path) !== skill;
  makeDirectory(dirname(path));
  if (installed) await replaceFile(path, skill);
  await replaceFile(digestPath(path), sha256(skill));
  // The agent would list a skill that is in both places twice.
  if (former && realPath(former) !== realPath(path)) removeFile(former);
  return { path, installed, rule };
}

function isEdited(path: string, skill: string): boolean {
  const copy = readIfFile(path);
  return (
    copy !== undefined && ![sha256(skill), FIRST_SKILL_SHA256, readIfFile(digestPath(path))].includes(sha256(copy))
  );
}

function digestPath(skillPath: string): string {
  return join(dirname(skillPath), ".q2c-sha256");
}
