import type { State } from "../protocol/enums";
import type { Q2cError } from "../protocol/errors";
import { fileKey } from "../protocol/ids";
import { Handoff } from "./handoff";
import type { Home } from "./home";
import { readIndexBackwards } from "./index-file";
import type { Row } from "./row";
import { rowOf } from "./row";
import { ignoreDamage, loadOrReport } from "./scan";
import { unsettledHandoffs } from "./unsettled";

export interface Filter {
  states?: readonly State[];
  session?: string;
  sinceMs?: number;
  limit?: number;
  /** A further test, which may be slow. */
  matches?(row: Required<Row>): boolean;
}

// A writer reads the clock a moment before it appends, so neighbouring rows can be slightly out of order.
const DISORDER_ROWS = 256;

/** A row of format 1 gets its project and subject from its handoff. */
export function describeRow(home: Home, row: Row): Required<Row> {
  if (row.subject !== undefined) return row as Required<Row>;
  const stored = loadOrReport(home, fileKey(row.id), ignoreDamage);
  return stored instanceof Handoff ? rowOf(stored) : { ...row, project: "", subject: "" };
}

/** The matching handoffs, newest first. */
export function listRows(home: Home, filter: Filter, onDamage: (error: Q2cError) => void): Row[] {
  const { states, session, sinceMs = 0, limit = Number.POSITIVE_INFINITY } = filter;
  const found = new Map<string, Row>();
  let floorMs = sinceMs;
  const consider = (row: Row): void => {
    if (row.createdMs < floorMs || (states && !states.includes(row.state))) return;
    if (session && row.sender !== session && row.receiver !== session) return;
    if (filter.matches?.(describeRow(home, row)) !== false) found.set(row.id, row);
  };
  const newest = (): Row[] => [...found.values()].sort((a, b) => b.createdMs - a.createdMs).slice(0, limit);
  // Open ones first: one that settles meanwhile is in the index before its marker goes.
  for (const handoff of unsettledHandoffs(home, onDamage)) consider(rowOf(handoff));
  let sortAt = limit;
  let tooOld = 0;
  readIndexBackwards(home, (row) => {
    consider(row);
    if (found.size >= sortAt) {
      floorMs = newest().at(-1)?.createdMs ?? floorMs;
      sortAt = 2 * found.size;
    }
    tooOld = row.indexedMs < floorMs ? tooOld + 1 : 0;
    return tooOld < DISORDER_ROWS;
  });
  return newest();
}
