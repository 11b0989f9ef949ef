import type { Liveness } from "../handoff/turn";
import type { Tombstone } from "../ledger/handoff";
import { Handoff, summaryOf } from "../ledger/handoff";
import { ignoreDamage, loadOrReport, reportingDamage } from "../ledger/scan";
import type { State } from "../protocol/enums";
import { fileKey } from "../protocol/ids";
import type { Names } from "../sessions/names";
import { sessionNames } from "../sessions/names";
import type { Call } from "../transport/context";
import { livenessOfHandoff } from "../transport/liveness";

/** What a view for people looks up beside the handoff that it shows. Whatever cannot be read goes by its id. */
export interface Directory extends Names {
  stateOf(requestId: string): State | undefined;
  unverifiedReplyOf(requestId: string): string | undefined;
  livenessOf(requestId: string): Liveness | undefined;
}

export function openDirectory({ home }: Call): Directory {
  const load = (requestId: string): Handoff | Tombstone | undefined =>
    loadOrReport(home, fileKey(requestId), ignoreDamage);
  return {
    ...sessionNames(home),
    stateOf(requestId): State | undefined {
      const stored = load(requestId);
      return stored && summaryOf(stored).state;
    },
    unverifiedReplyOf(requestId): string | undefined {
      const stored = load(requestId);
      return stored instanceof Handoff
        ? reportingDamage(ignoreDamage, () => stored.readableReply("unverified"))
        : undefined;
    },
    livenessOf(requestId): Liveness | undefined {
      const stored = load(requestId);
      return stored instanceof Handoff ? livenessOfHandoff(stored) : undefined;
    },
  };
}
