import { claimName } from "../ledger/claims";
import type { Home } from "../ledger/home";
import { sealLines } from "../ledger/journal";
import { reportingDamage, storedKeys } from "../ledger/scan";
import { Q2cError } from "../protocol/errors";
import { fileKey, randomHex, spellings } from "../protocol/ids";
import { exists, linkExclusively, makeDirectory, removeFile, syncDirectory, writeDurably } from "../support/durable";
import { type Profile, Session, type SessionEntry } from "./session";

export function newSessionId(): string {
  return `qs-${randomHex(18)}`;
}

export function sessionPath(home: Home, id: string): string {
  return home.path("sessions", fileKey(id));
}

/** A label is a second name of the session's file, taken first, so two sessions can never share one. */
export async function createSession(
  home: Home,
  profile: Profile,
  at: string,
  later: readonly SessionEntry[] = [],
): Promise<void> {
  const draft = home.path("staging", claimName("file", []));
  try {
    await writeDurably(draft, sealLines([{ at, profile }, ...later]).text);
    if (profile.label && !(await linkLabel(home, draft, profile))) refuseExisting(home, profile);
    linkExclusively(draft, sessionPath(home, profile.session_id));
    home.noteSideEffect();
    await syncDirectory(home.path("sessions"));
  } finally {
    removeFile(draft);
  }
}

export function loadSession(home: Home, id: string): Session | undefined {
  const path = sessionPath(home, id);
  return exists(path) ? new Session(home, path) : undefined;
}

export function mustLoadSession(home: Home, id: string): Session {
  return new Session(home, sessionPath(home, id));
}

/** Oldest first. */
export function allSessions(home: Home, onDamage: (error: Q2cError) => void): Session[] {
  if (!home.check()) return [];
  return storedKeys(home.path("sessions"))
    .flatMap((key) => reportingDamage(onDamage, () => new Session(home, home.path("sessions", key))) ?? [])
    .sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}

/** The session with that id, else the one with that label. */
export function findSession(home: Home, address: string): Session | undefined {
  if (!home.check()) return undefined;
  for (const id of spellings(address)) {
    const session = loadSession(home, id);
    if (session) return session;
  }
  const [only, ...others] = labelled(home, address.trim());
  if (!only || others.length === 0) return only;
  const candidates = [only, ...others].map(
    ({ profile }) => `${profile.session_id} (${profile.adapter} ${profile.role})`,
  );
  throw new Q2cError(
    "AMBIGUOUS_LABEL",
    `the label "${address}" could mean ${candidates.join(" or ")}; use the id`,
    "q2c sessions list",
  );
}

export function labelPath(home: Home, { label, role, adapter }: Profile): string {
  return home.path("labels", fileKey(label), fileKey(`${role} ${adapter}`));
}

async function linkLabel(home: Home, file: string, profile: Profile): Promise<boolean> {
  const directory = home.path("labels", fileKey(profile.label));
  makeDirectory(directory);
  const linked = linkExclusively(file, labelPath(home, profile));
  await Promise.all([syncDirectory(directory), syncDirectory(home.path("labels"))]);
  return linked;
}

/** A label whose creator died before naming the session itself does not count yet. */
function labelled(home: Home, label: string): Session[] {
  const directory = home.path("labels", fileKey(label));
  if (!exists(directory)) return [];
  return storedKeys(directory).flatMap((name) => loadSession(home, new Session(home, `${directory}/${name}`).id) ?? []);
}

function refuseExisting(home: Home, profile: Profile): never {
  const path = labelPath(home, profile);
  const { id } = new Session(home, path);
  // Finishes the work of a creator that died halfway.
  linkExclusively(path, sessionPath(home, id));
  const detail = `${id} is already the ${profile.adapter} ${profile.role} labelled "${profile.label}"`;
  throw new Q2cError("SESSION_EXISTS", detail, "q2c sessions list");
}
