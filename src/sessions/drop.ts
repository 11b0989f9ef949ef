// A purge drops the sessions that it has emptied. The session's log decides the race with a send that names one.

import { FILES } from "../ledger/handoff";
import type { Home } from "../ledger/home";
import { ignoreDamage, reportingDamage } from "../ledger/scan";
import { Q2cError } from "../protocol/errors";
import { fileKey } from "../protocol/ids";
import { exists, removeFile } from "../support/durable";
import type { Session } from "./session";
import { loadSession, sessionPath } from "./store";

function isDroppable(session: Session): boolean {
  return session.label === "" && (session.ended !== undefined || !session.current?.byPerson);
}

/** Called before a handoff that names the session is stored. */
export async function reserveSession(session: Session, requestId: string): Promise<void> {
  if (!isDroppable(session)) return;
  const gone = new Q2cError("NO_SUCH_SESSION", `session ${session.id} has just been purged`, "q2c sessions list");
  await session
    .update(() => (session.ended === "dropped" ? undefined : { wanted_by: requestId }))
    .catch((error: unknown) => {
      throw error instanceof Q2cError ? gone : error;
    });
  if (session.ended === "dropped") throw gone;
}

/** Returns whether it was dropped. One with a label, or that a person has bound, is kept. */
export async function dropSession(home: Home, id: string): Promise<boolean> {
  const session = reportingDamage(ignoreDamage, () => loadSession(home, id));
  if (!session) return false;
  const isWanted = (): boolean =>
    session.entries.some(
      ({ wanted_by }) => wanted_by && !exists(home.path("handoffs", fileKey(wanted_by), FILES.tombstone)),
    );
  await session.update(() =>
    session.ended !== "dropped" && isDroppable(session) && !isWanted() ? { ended: "dropped" } : undefined,
  );
  if (session.ended === "dropped") removeFile(sessionPath(home, id));
  return session.ended === "dropped";
}
