import { providerSessionOf } from "../handoff/record";
import { Handoff } from "../ledger/handoff";
import type { Home } from "../ledger/home";
import { listRows } from "../ledger/listing";
import { ignoreDamage, loadOrReport } from "../ledger/scan";
import { fileKey } from "../protocol/ids";
import type { Session } from "./session";

export interface SessionPlace {
  path: string;
  /** A person named it, so the session works there from any project. */
  explicit: boolean;
}

/** Where a session's turns run, once that is known. */
export function placeOf(home: Home, session: Session): SessionPlace | undefined {
  const { workspace, project } = session.profile;
  if (workspace) return { path: workspace, explicit: project !== undefined || wasNamed(home, session) };
  const path = session.place ?? (project === undefined ? firstTurnDirectory(home, session) : undefined);
  return path === undefined ? undefined : { path, explicit: false };
}

/** Format 1 recorded a workspace for every session that a send made, whether or not that send had named one. */
function wasNamed(home: Home, session: Session): boolean {
  const [first] = session.profile.label ? [] : handoffsOf(home, session);
  return !first || first.record.createdAt !== session.createdAt || first.header().workspace_ref !== "";
}

/** Format 1 did not record it with the session. */
function firstTurnDirectory(home: Home, session: Session): string | undefined {
  if (!session.current) return undefined;
  for (const { record } of handoffsOf(home, session)) {
    const first = record.attempts.find(
      (attempt) =>
        attempt.launch.session === session.id &&
        providerSessionOf(attempt) === session.current?.id &&
        attempt.outcome?.ran !== "no",
    );
    if (first) return first.launch.workspace;
  }
  return undefined;
}

/** Those from or to a session, oldest first. */
export function* handoffsOf(home: Home, { id }: Session): Generator<Handoff> {
  for (const row of listRows(home, { session: id }, ignoreDamage).reverse()) {
    const stored = loadOrReport(home, fileKey(row.id), ignoreDamage);
    if (stored instanceof Handoff) yield stored;
  }
}
