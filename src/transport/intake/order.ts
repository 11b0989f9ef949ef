import type { Material } from "../../artifacts/material";
import type { Handoff, Tombstone } from "../../ledger/handoff";
import type { NewHandoff } from "../../ledger/publish";
import type { Draft } from "../../protocol/draft";
import type { Manner } from "../../sessions/manner";
import type { Profile, Session } from "../../sessions/session";
import type { Identity } from "./duplicates";

/** One send as its sender put it, with the files that it names for its text already read. */
export interface Order extends Manner {
  draft: Draft;
  /** Compact JSON that has passed as a schema. */
  schema?: string;
  /** What was piped in, or given beside the question. */
  input?: Material;
  diff?: boolean;
  base?: string;
  attach?: readonly string[];
  context?: readonly string[];
}

/** A send that has passed every check, with nothing stored yet. */
export type Prepared = { draft: Draft; identity: Identity; warnings: string[] } & (
  | { duplicateOf: Handoff | Tombstone }
  | { handoff: NewHandoff; newSession: Profile | undefined; parties: Session[] }
);
