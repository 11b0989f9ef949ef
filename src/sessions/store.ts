import { claimName } from "../ledger/claims";
import type { Home } from "../ledger/home";
import { sealLines } from "../ledger/journal";
import { reportingDamage, storedKeys } from "../ledger/scan";
import { Q2cError } from "../protocol/errors";
import { fileKey, randomHex, spellings } from "../protocol/ids";
import { exists, linkExclusively, makeDirectory, removeFile, syncDirectory, writeDurably } from "../support/durable";
import { projectOf } from "../support/project";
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
    if (profile.label) await linkLabel(home, draft, profile);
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
    .map((key) => home.path("sessions", key))
    .flatMap(
      (path) =>
        reportingDamage(
          (error) => exists(path) && onDamage(error),
          () => new Session(home, path),
        ) ?? [],
    )
    .sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}

/** The session with that id, else the one with that label in the project of `cwd`, else one whose label is for anywhere. */
export function findSession(home: Home, address: string, cwd: string): Session | undefined {
  if (!home.check()) return undefined;
  for (const id of spellings(address)) {
    const session = loadSession(home, id);
    if (session) return session;
  }
  const all = labelled(home, address.trim());
  const here = all.filter(({ profile }) => profile.project && profile.project === projectOf(cwd));
  const [only, ...others] = here.length > 0 ? here : all.filter(({ profile }) => !profile.project);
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

/** `generation` counts the removed sessions that had the label before. Their names stay, so that freeing one races with nobody. */
export function labelPath(home: Home, { label, role, adapter, project }: Profile, generation = 0): string {
  return home.path("labels", fileKey(label), fileKey([role, adapter, project, generation].filter(Boolean).join(" ")));
}

async function linkLabel(home: Home, file: string, profile: Profile): Promise<void> {
  const directory = home.path("labels", fileKey(profile.label));
  makeDirectory(directory);
  for (let generation = 0; !linkExclusively(file, labelPath(home, profile, generation)); generation++) {
    const path = labelPath(home, profile, generation);
    const holder = new Session(home, path);
    if (holder.ended || loadSession(home, holder.id)?.ended) continue;
    // Finishes the work of a creator that died halfway.
    linkExclusively(path, sessionPath(home, holder.id));
    const detail = `${holder.id} is already the ${profile.adapter} ${profile.role} labelled "${profile.label}"`;
    throw new Q2cError("SESSION_EXISTS", detail, "q2c sessions list");
  }
  await Promise.all([syncDirectory(directory), syncDirectory(home.path("labels"))]);
}

/** In every project. A label whose creator died before naming the session itself does not count yet. */
export function labelled(home: Home, label: string): Session[] {
  const directory = home.path("labels", fileKey(label));
  if (!exists(directory)) return [];
  return storedKeys(directory)
    .flatMap((name) => loadSession(home, new Session(home, `${directory}/${name}`).id) ?? [])
    .filter((session) => !session.ended);
}
