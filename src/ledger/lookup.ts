import { Q2cError } from "../protocol/errors";
import { spellings } from "../protocol/ids";
import { didYouMean } from "../support/suggest";
import { type Handoff, loadHandoff, type Tombstone } from "./handoff";
import type { Home } from "./home";
import { listRows } from "./listing";
import { ignoreDamage, reportingDamage } from "./scan";

const RECENT = 1000;

/** The handoff that a typed or pasted id means: the exact one, else the only recent one that differs just in case. */
export function lookUp(home: Home, typed: string): Handoff | Tombstone | undefined {
  if (!home.check()) return undefined;
  for (const id of spellings(typed)) {
    const stored = loadHandoff(home, id);
    if (stored) return stored;
  }
  const [only, ...others] = recentIds(home).filter((id) => id.toLowerCase() === typed.trim().toLowerCase());
  if (others.length === 0) return only === undefined ? undefined : loadHandoff(home, only);
  throw new Q2cError("AMBIGUOUS_ID", `"${typed.trim()}" could mean ${[only, ...others].join(" or ")}`, "q2c list");
}

export async function notFound(home: Home, typed: string): Promise<string> {
  const suggestion = await didYouMean(typed.trim(), home.check() ? recentIds(home) : []);
  return `no handoff "${typed.trim()}" in ${home.root}${suggestion}`;
}

export async function mustLookUp(home: Home, typed: string): Promise<Handoff | Tombstone> {
  const stored = lookUp(home, typed);
  if (stored) return stored;
  throw new Q2cError("NO_SUCH_REQUEST", await notFound(home, typed), "q2c list");
}

/** Only a convenience, so damage elsewhere does not get in its way. */
function recentIds(home: Home): string[] {
  const rows = reportingDamage(ignoreDamage, () => listRows(home, { limit: RECENT }, ignoreDamage));
  return rows?.map((row) => row.id) ?? [];
}
