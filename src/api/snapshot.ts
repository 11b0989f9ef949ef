import type { Tombstone } from "../ledger/handoff";
import { Handoff } from "../ledger/handoff";
import { lookUp, newestOfProject, notFound } from "../ledger/lookup";
import { projectOf } from "../support/project";
import type { Snapshot } from "../trace/snapshot";
import type { Call } from "../transport/context";
import { livenessOfHandoff } from "../transport/liveness";
import { checkHome } from "./call";
import { checkId } from "./options";

export function takeSnapshot(handoff: Handoff): Snapshot {
  const { record, events, directory } = handoff;
  return { record, events, directory, header: handoff.header(), liveness: livenessOfHandoff(handoff) };
}

/** A handoff that is not there to be shown. */
export interface Absent {
  request_id: string;
  why: string;
  tombstone?: Tombstone;
}

/** The handoff that `id` means or, with none, this project's newest. */
export async function findToShow(call: Call, id: string | undefined): Promise<Handoff | Absent> {
  const home = await checkHome(call);
  const stored = id === undefined ? newestOfProject(home, call.cwd) : lookUp(home, checkId(id));
  if (stored instanceof Handoff) return stored;
  const request_id = id?.trim() ?? "";
  if (stored)
    return { request_id, tombstone: stored, why: `${stored.request_id} ended ${stored.state} and has been purged` };
  return {
    request_id,
    why: id === undefined ? `no handoff has been sent from ${projectOf(call.cwd)}` : await notFound(home, id),
  };
}
