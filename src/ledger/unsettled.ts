import { Q2cError } from "../protocol/errors";
import { exists, removeFile } from "../support/durable";
import { unless } from "../support/errno";
import { Handoff } from "./handoff";
import type { Home } from "./home";
import { appendToIndex, formatRow } from "./index-file";
import { rowOf } from "./row";
import { loadOrReport, storedKeys } from "./scan";

/** An empty file in `open` marks each handoff that still needs something, so nothing scans the finished ones. */
function unsettledKeys(home: Home): string[] {
  const keys = unless(["ENOENT"], () => storedKeys(home.path("open")));
  if (keys) return keys;
  throw new Q2cError("INDEX_DAMAGED", `${home.path("open")} is missing; "q2c recover" rebuilds it`, "q2c recover");
}

/** Oldest first. */
export function unsettledHandoffs(home: Home, onDamage: (error: Q2cError) => void): Handoff[] {
  return unsettledKeys(home)
    .map((key) => loadOrReport(home, key, onDamage))
    .filter((stored) => stored instanceof Handoff)
    .sort((a, b) => Date.parse(a.record.createdAt) - Date.parse(b.record.createdAt));
}

/** Moves a terminal handoff from `open` to the index. While the index is missing it stays open. */
export async function settle(handoff: Handoff): Promise<void> {
  const marker = handoff.home.path("open", handoff.key);
  if (!exists(marker)) return;
  await handoff.home.ensure();
  if (await appendToIndex(handoff.home, formatRow(rowOf(handoff), Date.now()))) removeFile(marker);
}
