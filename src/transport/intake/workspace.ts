import type { Home } from "../../ledger/home";
import type { Draft } from "../../protocol/draft";
import { Q2cError } from "../../protocol/errors";
import type { PathPolicy } from "../../security/paths";
import { placeOf } from "../../sessions/place";
import { workTreeOf } from "../../support/project";
import type { Parties } from "./parties";

export interface Workspace {
  path: string;
  /** Why the send may not go there. It can still be the repeat of one that an earlier q2c took. */
  refusal?: Q2cError;
}

/** Where the receiver runs: where the send says, else where its session works, else here. */
export function chooseWorkspace(
  home: Home,
  policy: PathPolicy,
  { workspace_ref }: Draft,
  { adapter, receiver }: Parties,
): Workspace {
  const own = receiver && placeOf(home, receiver);
  if (workspace_ref) {
    const path = policy.workspace(workspace_ref);
    if (adapter.remote) return { path, refusal: staysRemote(adapter.name) };
    const began = receiver?.current && adapter.staysInDirectory ? own?.path : undefined;
    if (!began || began === path) return { path };
    const detail = `${adapter.name} can resume session ${receiver?.name} only in ${began}; leave --workspace out, or use a fresh session`;
    return { path, refusal: new Q2cError("WORKSPACE_NOT_ALLOWED", detail) };
  }
  if (!own) return { path: policy.workspace(".") };
  const theirs = own.explicit || !policy.workTree ? undefined : workTreeOf(own.path);
  if (!theirs || theirs === policy.workTree) return { path: policy.sessionWorkspace(own.path) };
  const detail = `session ${receiver?.name} works in ${own.path}, and this is ${policy.workTree}; send from there, name a --workspace, or use a fresh session`;
  return { path: own.path, refusal: new Q2cError("WRONG_PROJECT", detail, "q2c sessions list") };
}

export function staysRemote(adapter: string): Q2cError {
  return new Q2cError(
    "WORKSPACE_NOT_ALLOWED",
    `${adapter} runs on another machine, in the "cwd" of its settings; leave --workspace out`,
  );
}
