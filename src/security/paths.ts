import { dirname, join, resolve, sep } from "node:path";
import { Q2cError } from "../protocol/errors";
import { isDirectory } from "../support/durable";
import { repositoryOf, workTreeOf } from "../support/project";
import { isInside, pathFrom, realPath } from "../support/real-path";
import type { Surroundings } from "../support/surroundings";
import { resolveWithTilde } from "../support/surroundings";

const CREDENTIAL_NAME =
  /^(?:\.ssh|\.aws|\.gnupg|\.netrc|\.git-credentials|\.env(?:\.(?!example$|sample$|template$).+)?|id_(?:rsa|dsa|ecdsa|ed25519)|auth\.json|\.credentials\.json|keychains|.+\.keychain(?:-db)?)$/i;

export function isCredentialName(name: string): boolean {
  return CREDENTIAL_NAME.test(name);
}

/** Resolves symlinks as far as the path exists, and refuses a credential location under either spelling. */
export function resolveSafely(cwd: string, typed: string): string {
  const real = realPath(pathFrom(cwd, typed));
  if (`${resolve(cwd, typed)}${sep}${real}`.split(sep).some(isCredentialName)) {
    throw new Q2cError(
      "REF_IS_CREDENTIAL_PATH",
      `${typed} is a credential location, which q2c never reads or passes on`,
    );
  }
  return real;
}

interface PathSettings {
  allowed_workspaces: readonly string[];
  allow_refs_outside_home: boolean;
}

/** Where a handoff may point: the home, and the caller's repository or else `allowed_workspaces`. */
export class PathPolicy {
  readonly cwd: string;
  /** The same, with its symlinks resolved. */
  readonly here: string;
  /** The git work tree that the caller is in. */
  readonly workTree: string | undefined;
  readonly #config: PathSettings;
  readonly #home: string;
  readonly #roots: string[];

  constructor(home: string, config: PathSettings, { cwd, env }: Surroundings) {
    const listed = config.allowed_workspaces.map((path) => realPath(resolveWithTilde(home, path, env)));
    const here = realPath(cwd);
    this.cwd = cwd;
    this.here = here;
    this.workTree = workTreeOf(here);
    this.#config = config;
    this.#home = home;
    this.#roots = listed.length > 0 ? listed : [this.workTree ?? here];
  }

  workspace(typed: string): string {
    const path = resolveSafely(this.cwd, typed);
    const anywhere = this.#config.allow_refs_outside_home && !this.#hasList;
    if (!anywhere && !this.#allows(path))
      throw new Q2cError("WORKSPACE_NOT_ALLOWED", this.#refusal(path, "To allow it"));
    if (!isDirectory(path)) throw new Q2cError("WORKSPACE_MISSING", `the workspace ${path} is not a directory`);
    return path;
  }

  /** A session's directory was judged when it was set, so it works from any project unless a list now forbids it. */
  sessionWorkspace(path: string): string {
    return this.#hasList ? this.workspace(path) : path;
  }

  ref(typed: string): string {
    const path = resolveSafely(this.cwd, typed);
    if (this.#config.allow_refs_outside_home || this.#allows(path)) return path;
    throw new Q2cError("REF_OUTSIDE_HOME", this.#refusal(path, "Send a copy of a file with --attach. Or else"));
  }

  get #hasList(): boolean {
    return this.#config.allowed_workspaces.length > 0;
  }

  #allows(path: string): boolean {
    if (this.#roots.some((root) => isInside(root, path)) || isInside(realPath(this.#home), path)) return true;
    const other = this.#hasList || !this.workTree ? undefined : workTreeOf(path);
    return other !== undefined && repositoryOf(other) === repositoryOf(this.workTree ?? "");
  }

  /** The list replaces the caller's project, so the advice keeps what is allowed now. */
  #refusal(path: string, lead: string): string {
    const list = JSON.stringify([...this.#roots, isDirectory(path) ? path : dirname(path)]);
    return `${path} is outside ${this.#roots.join(" and ")}. ${lead}, put "allowed_workspaces": ${list} in ${join(this.#home, "config.json")}; q2c then works only in the directories listed`;
  }
}
