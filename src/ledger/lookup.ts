import { Q2cError } from "../protocol/errors";
import { isGeneratedId, spellings } from "../protocol/ids";
import { projectOf } from "../support/project";
import { didYouMean } from "../support/suggest";
import { type Handoff, loadHandoff, type Tombstone } from "./handoff";
import type { Home } from "./home";
import { rowsWithPrefix } from "./index-file";
import { impliedRequestId, keyPath, readKeyFile } from "./keys";
import { listRows } from "./listing";
import { asCell } from "./row";
import { ignoreDamage, reportingDamage } from "./scan";
import { unsettledHandoffs } from "./unsettled";

const RECENT = 1000;

const MIN_PREFIX_CHARS = 3;

/** The handoff with that id, else the one with that idempotency key. */
export function lookUpExactly(home: Home, typed: string): Handoff | Tombstone | undefined {
  if (!home.check()) return undefined;
  for (const id of spellings(typed)) {
    const stored = loadHandoff(home, id);
    if (stored) return stored;
  }
  const id = readKeyFile(keyPath(home, typed.trim()))?.request_id ?? impliedRequestId(typed.trim());
  return id === undefined ? undefined : loadHandoff(home, id);
}

/** As `lookUpExactly`, else the only recent id that differs just in case, else the only one that starts so. */
export function lookUp(home: Home, typed: string): Handoff | Tombstone | undefined {
  const exact = lookUpExactly(home, typed);
  if (exact || !home.check()) return exact;
  const wanted = typed.trim();
  const recent = recentIds(home);
  const inOtherCase = recent.filter((id) => id.toLowerCase() === wanted.toLowerCase());
  const [only, ...others] = inOtherCase.length > 0 ? inOtherCase : idsWithPrefix(home, wanted, recent);
  if (others.length === 0) return only === undefined ? undefined : loadHandoff(home, only);
  throw new Q2cError("AMBIGUOUS_ID", `"${wanted}" could mean ${[only, ...others].join(" or ")}`, "q2c list");
}

/** The newest handoff that was sent from the project that `cwd` is in. */
export function newestOfProject(home: Home, cwd: string): Handoff | Tombstone | undefined {
  const here = asCell(projectOf(cwd));
  const [row] = home.check()
    ? listRows(home, { limit: 1, matches: ({ project }) => project === here }, ignoreDamage)
    : [];
  return row && loadHandoff(home, row.id);
}

/** Two at most, which is enough to know that the prefix is ambiguous. */
function idsWithPrefix(home: Home, prefix: string, recent: readonly string[]): string[] {
  if (prefix.length < MIN_PREFIX_CHARS) return [];
  // "job-1" is another job than "job-10", and not short for it.
  const cutsNumber = (id: string): boolean =>
    !isGeneratedId(id) && /^\d\d$/.test(id.slice(prefix.length - 1, prefix.length + 1));
  const open = recent.length < RECENT ? recent : unsettledHandoffs(home, ignoreDamage).map(({ id }) => id);
  const found = new Set(open.filter((id) => id.startsWith(prefix) && !cutsNumber(id)));
  for (const { id } of recent.length < RECENT ? [] : rowsWithPrefix(home, prefix)) {
    if (!cutsNumber(id) && found.add(id).size > 1) break;
  }
  return [...found].slice(0, 2);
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
