import type { Adapter } from "../adapters/contract";
import type { Home } from "../ledger/home";
import type { Access } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import { didYouMean } from "../support/suggest";
import type { Session } from "./session";
import { allSessions, findSession } from "./store";

/** `adapterNames` are the other things that the address could have meant. */
export async function mustFindSession(
  home: Home,
  address: string,
  adapterNames: readonly string[] = [],
): Promise<Session> {
  const session = findSession(home, address);
  if (session) return session;
  const known = allSessions(home, () => {}).flatMap(({ id, profile }) => (profile.label ? [profile.label, id] : [id]));
  const suggestion = await didYouMean(address.trim(), [...adapterNames, ...known]);
  const detail = `no session${adapterNames.length > 0 ? " or adapter" : ""} "${address}"${suggestion}`;
  throw new Q2cError("NO_SUCH_SESSION", detail, "q2c sessions list");
}

export function validateProviderId(adapter: Adapter | undefined, typed: string): string {
  const id = typed.trim();
  if (id === "") throw new Q2cError("EMPTY_PROVIDER_ID", "the provider session id is empty");
  if (!/^[^\p{Cc}]{1,512}$/u.test(id))
    throw new Q2cError("BAD_PROVIDER_ID", "a provider session id is one line of at most 512 characters");
  return adapter?.normalizeSessionId?.(id) ?? id;
}

export function validateAccess(adapter: Adapter, asked: Access | undefined): void {
  if (asked !== "read" || adapter.enforcesRead) return;
  const detail = `${adapter.name} cannot enforce read access; leave --access out if it may write`;
  throw new Q2cError("ACCESS_NOT_ENFORCEABLE", detail, "q2c adapters");
}
