import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { Q2cError } from "../protocol/errors";
import { isDirectory } from "../support/durable";
import { unless } from "../support/errno";
import type { Surroundings } from "../support/surroundings";
import { resolveWithTilde } from "../support/surroundings";

const CREDENTIAL_NAME =
  /^(?:\.ssh|\.aws|\.gnupg|\.netrc|\.git-credentials|\.env(?:\.(?!example$|sample$|template$).+)?|id_(?:rsa|dsa|ecdsa|ed25519)|auth\.json|\.credentials\.json|keychains|.+\.keychain(?:-db)?)$/i;

export function isCredentialName(name: string): boolean {
  return CREDENTIAL_NAME.test(name);
}

/** Resolves symlinks as far as the path exists, and refuses a credential location under either spelling. */
export function resolveSafely(cwd: string, typed: string): string {
  // Not `resolve`, which would cancel `link/..` before the link has been followed.
  const real = realPath(isAbsolute(typed) ? typed : `${cwd}/${typed}`);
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

/** Where a handoff may point: the home, and the caller's project or else `allowed_workspaces`. */
export class PathPolicy {
  readonly cwd: string;
  readonly #config: PathSettings;
  readonly #roots: string[];

  constructor(home: string, config: PathSettings, { cwd, env }: Surroundings) {
    const listed = config.allowed_workspaces.map((path) => resolveWithTilde(home, path, env));
    this.cwd = cwd;
    this.#config = config;
    this.#roots = [home, ...(listed.length > 0 ? listed : [projectOf(cwd)])].map(realPath);
  }

  workspace(typed: string): string {
    const path = this.#allow(resolveSafely(this.cwd, typed), "WORKSPACE_NOT_ALLOWED");
    if (!isDirectory(path)) throw new Q2cError("WORKSPACE_MISSING", `the workspace ${path} is not a directory`);
    return path;
  }

  /** A session's workspace was judged when it was set, so it works from any project unless a list now forbids it. */
  sessionWorkspace(path: string): string {
    return this.#config.allowed_workspaces.length > 0 ? this.workspace(path) : path;
  }

  ref(typed: string): string {
    return this.#allow(resolveSafely(this.cwd, typed), "REF_OUTSIDE_HOME");
  }

  #allow(path: string, code: "WORKSPACE_NOT_ALLOWED" | "REF_OUTSIDE_HOME"): string {
    const inside = (root: string): boolean => path === root || path.startsWith(join(root, sep));
    if (this.#config.allow_refs_outside_home || this.#roots.some(inside)) return path;
    throw new Q2cError(
      code,
      `${path} is outside ${this.#roots.join(" and ")}; add it to allowed_workspaces in config.json`,
    );
  }
}

function projectOf(directory: string): string {
  for (let at = directory; at !== dirname(at); at = dirname(at)) if (existsSync(join(at, ".git"))) return at;
  return directory;
}

function realPath(path: string): string {
  const real = unless(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "EACCES"], () => realpathSync.native(path));
  const absolute = resolve(path);
  return real ?? join(realPath(dirname(absolute)), basename(absolute));
}
