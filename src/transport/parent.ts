import { basename, dirname, resolve } from "node:path";
import { attemptFiles } from "../handoff/attempt-files";
import type { Launch } from "../handoff/events";
import type { Attempt } from "../handoff/record";
import { Handoff } from "../ledger/handoff";
import { Home } from "../ledger/home";
import { ignoreDamage, loadOrReport } from "../ledger/scan";
import { enclosingStatusFile } from "../process/status";
import { fileKey } from "../protocol/ids";
import { realPath } from "../support/real-path";
import { resolveWithTilde } from "../support/surroundings";
import type { Call } from "./context";

/** The q2c turn that a call comes from. */
export interface ParentTurn {
  handoff: Handoff;
  launch: Launch;
  /** It is recorded in the home that this call uses. */
  isHere: boolean;
}

/** Found by its variables or else, since some hosts start their tools without any, among this process's ancestors. */
export function findParentTurn({ home, cwd, env }: Call): ParentTurn | undefined {
  const load = (root: string, key: string, isTurn: (attempt: Attempt) => boolean): ParentTurn | undefined => {
    const isHere = realPath(root) === realPath(home.root);
    const handoff = loadOrReport(isHere ? home : new Home(root), key, ignoreDamage);
    const attempt = handoff instanceof Handoff ? handoff.record.attempts.findLast(isTurn) : undefined;
    return attempt && { handoff: handoff as Handoff, launch: attempt.launch, isHere };
  };
  const { Q2C_PARENT: id, Q2C_HOME: root, Q2C_TURN: turnId } = env;
  const named =
    id &&
    load(
      root ? resolveWithTilde(cwd, root, env) : home.root,
      fileKey(id),
      ({ launch }) => !turnId || launch.turn_id === turnId,
    );
  if (named) return named;
  const status = enclosingStatusFile();
  if (!status) return undefined;
  const directory = dirname(status);
  return load(
    resolve(directory, "../../.."),
    basename(directory),
    (attempt) => attemptFiles(directory, attempt).status === status,
  );
}
