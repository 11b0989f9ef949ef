import type { Adapter } from "../adapters/contract";
import type { Home } from "../ledger/home";
import { ignoreDamage } from "../ledger/scan";
import { Q2cError } from "../protocol/errors";
import { shellWord } from "../support/shell";
import { didYouMean } from "../support/suggest";
import type { Session } from "./session";
import { allSessions, findSession, labelled } from "./store";

/** `adapterNames` are the other things that the address could have meant. */
export async function mustFindSession(
  { home, cwd }: { home: Home; cwd: string },
  address: string,
  adapterNames: readonly string[] = [],
): Promise<Session> {
  const session = findSession(home, address, cwd);
  if (session) return session;
  const [elsewhere] = home.check() ? labelled(home, address.trim()) : [];
  if (elsewhere) {
    const { label, project, adapter } = elsewhere.profile;
    const create = `q2c sessions create --adapter ${shellWord(adapter)} --label ${shellWord(label)}`;
    throw new Q2cError(
      "WRONG_PROJECT",
      `the label "${label}" belongs to the project ${project}; use it from there, or give this one its own`,
      create,
    );
  }
  const known = allSessions(home, ignoreDamage).flatMap(({ id, label }) => (label ? [label, id] : [id]));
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
