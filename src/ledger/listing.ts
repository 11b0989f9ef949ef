import type { State } from "../protocol/enums";
import type { Q2cError } from "../protocol/errors";
import type { Home } from "./home";
import { type Row, readIndexBackwards, rowOf } from "./index-file";
import { unsettledHandoffs } from "./unsettled";

export interface Filter {
  states?: readonly State[];
  session?: string;
  sinceMs?: number;
  limit?: number;
}

// A writer reads the clock a moment before it appends, so neighbouring rows can be slightly out of order.
const DISORDER_ROWS = 256;

/** The matching handoffs, newest first. */
export function listRows(home: Home, filter: Filter, onDamage: (error: Q2cError) => void): Row[] {
  const { states, session, sinceMs = 0, limit = Number.POSITIVE_INFINITY } = filter;
  const found = new Map<string, Row>();
  const consider = (row: Row): void => {
    const matches = row.createdMs >= sinceMs && (!states || states.includes(row.state));
    if (matches && (!session || row.sender === session || row.receiver === session)) found.set(row.id, row);
  };
  const newest = (): Row[] => [...found.values()].sort((a, b) => b.createdMs - a.createdMs).slice(0, limit);
  // Open ones first: one that settles meanwhile is in the index before its marker goes.
  for (const { record } of unsettledHandoffs(home, onDamage)) consider(rowOf(record));
  let floorMs = sinceMs;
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
