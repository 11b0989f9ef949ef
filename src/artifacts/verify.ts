import { statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Artifact } from "../protocol/envelope";
import { Q2cError } from "../protocol/errors";
import type { PathPolicy } from "../security/paths";
import { errnoOf, messageOf } from "../support/errno";
import type { Surroundings } from "../support/surroundings";
import type { Measures } from "./digest";
import { type Measure, measureFile, measurePackage } from "./digest";

export interface Verification {
  ref: Artifact;
  state: "OK" | "MISSING" | "DIVERGED" | "UNVERIFIABLE";
  note: string;
}

/** Where a `git_commit` is looked for: the repo if that is a directory, else the workspace. */
export interface Place {
  repo: string;
  workspace: string;
  caller: Surroundings & { measures: Measures };
}

export function isLocal({ type }: Artifact): boolean {
  return type !== "git_commit" && type !== "generic_uri";
}

/** The artifact as it is stored: its real path, and a digest that q2c computed itself. */
export async function pinArtifact(artifact: Artifact, place: Place, policy: PathPolicy): Promise<Artifact> {
  if (artifact.type === "generic_uri") return artifact;
  const located = isLocal(artifact) ? { ...artifact, ref: policy.ref(artifact.ref) } : artifact;
  const { state, note, measure } = await examine(located, place);
  const name = `the ${artifact.type} artifact ${artifact.ref}`;
  if (state === "DIVERGED") throw new Q2cError("ARTIFACT_DIGEST_MISMATCH", `${name}: ${note}`);
  if (state === "MISSING" || (isLocal(artifact) && !measure))
    throw new Q2cError("ARTIFACT_MISSING", `${name}: ${note}`);
  return { ...located, ...measure };
}

export async function verifyArtifacts(artifacts: readonly Artifact[], place: Place): Promise<Verification[]> {
  const verifications: Verification[] = [];
  for (const artifact of artifacts) {
    const { state, note } = await examine(artifact, place);
    verifications.push({ ref: artifact, state, note });
  }
  return verifications;
}

type Finding = Omit<Verification, "ref"> & { measure?: Measure };

async function examine(artifact: Artifact, place: Place): Promise<Finding> {
  if (artifact.type === "generic_uri") return { state: "UNVERIFIABLE", note: "q2c fetches nothing" };
  if (artifact.type === "git_commit") return examineCommit(artifact.ref, place);
  try {
    const isPackage = artifact.type === "evidence_package";
    const stats = statSync(artifact.ref);
    if (!(isPackage ? stats.isDirectory() : stats.isFile()))
      return { state: "MISSING", note: `it is not a ${isPackage ? "directory" : "regular file"}` };
    const measure = isPackage ? measurePackage(artifact.ref) : measureFile(artifact.ref, place.caller.measures);
    if (!artifact.digest) return { state: "UNVERIFIABLE", note: "no digest is on record", measure };
    if (artifact.digest === measure.digest) return { state: "OK", note: "its digest matches", measure };
    return { state: "DIVERGED", note: `its digest is ${measure.digest}, not ${artifact.digest}`, measure };
  } catch (error) {
    const missing = ["ENOENT", "ENOTDIR"].includes(errnoOf(error));
    return missing
      ? { state: "MISSING", note: "it does not exist" }
      : { state: "UNVERIFIABLE", note: messageOf(error) };
  }
}

async function examineCommit(commit: string, { repo, workspace, caller }: Place): Promise<Finding> {
  const directory = isAbsolute(repo) ? repo : workspace;
  const found = await new (await import("./git")).Git(directory, caller.env).resolve(commit);
  if (typeof found === "string") return { state: "OK", note: `found in ${directory}` };
  if (repo && !isAbsolute(repo))
    return { state: "UNVERIFIABLE", note: "it is not in the workspace, and the repo is remote" };
  if (found.exitCode === 1) return { state: "MISSING", note: `there is no such commit in ${directory}` };
  return {
    state: "UNVERIFIABLE",
    note: found.exitCode ? `git cannot read a repository at ${directory}` : "git is not installed",
  };
}
