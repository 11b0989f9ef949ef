import type { Home } from "../ledger/home";
import { ignoreDamage, reportingDamage } from "../ledger/scan";
import type { Profile } from "./session";
import { loadSession } from "./store";

export interface Names {
  /** The label, else the adapter. */
  short(sessionId: string): string;
  /** The id, with the label and the adapter. */
  long(sessionId: string): string;
}

/** Names for display. A session that cannot be read goes by its id. */
export function sessionNames(home: Home): Names {
  const profiles = new Map<string, Profile | undefined>();
  const profileOf = (id: string): Profile | undefined => {
    if (!profiles.has(id))
      profiles.set(
        id,
        reportingDamage(ignoreDamage, () => loadSession(home, id)?.profile),
      );
    return profiles.get(id);
  };
  return {
    short: (id) => profileOf(id)?.label || profileOf(id)?.adapter || id,
    long(id: string): string {
      const profile = profileOf(id);
      return profile ? `${profile.label ? `${profile.label} (${profile.adapter})` : profile.adapter} ${id}` : id;
    },
  };
}
