import { readdirSync } from "node:fs";
import { EXIT_CODES, errnoOf, messageOf, Q2cError, unless } from "../protocol/errors";
import { exists, removeFile } from "./durable";
import { Handoff, loadByKey, type Tombstone } from "./handoff";
import type { Home } from "./home";
import { appendToIndex, formatRow, rowOf } from "./index-file";

/** An empty file in `open` marks each handoff that still needs something, so nothing scans the finished ones. */
function openKeys(home: Home): string[] {
  const keys = unless(["ENOENT"], () => storedKeys(home.path("open")));
  if (keys) return keys;
  throw new Q2cError("INDEX_DAMAGED", `${home.path("open")} is missing; "q2c recover" rebuilds it`, "q2c recover");
}

/** The names in a directory that q2c made, as opposed to a file manager's or an editor's. */
export function storedKeys(directory: string): string[] {
  return readdirSync(directory).filter((name) => /^[0-9a-f]{32}$/.test(name));
}

/** Loads one handoff of many. Damage is handed to `onDamage`, so that it does not stop the rest. */
export function loadOrReport(
  home: Home,
  key: string,
  onDamage: (error: Q2cError) => void,
): Handoff | Tombstone | undefined {
  return reportingDamage(onDamage, () => loadByKey(home, key));
}

export function reportingDamage<T>(onDamage: (error: Q2cError) => void, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Q2cError && EXIT_CODES[error.code] === 3) onDamage(error);
    else if (errnoOf(error)) onDamage(new Q2cError("RECORD_DAMAGED", messageOf(error), "q2c doctor"));
    else throw error;
    return undefined;
  }
}

/** Oldest first. */
export function openHandoffs(home: Home, onDamage: (error: Q2cError) => void): Handoff[] {
  return openKeys(home)
    .map((key) => loadOrReport(home, key, onDamage))
    .filter((stored) => stored instanceof Handoff)
    .sort((a, b) => Date.parse(a.record.createdAt) - Date.parse(b.record.createdAt));
}

/** Moves a terminal handoff from `open` to the index. While the index is missing it stays open. */
export async function settle(handoff: Handoff): Promise<void> {
  const marker = handoff.home.path("open", handoff.key);
  if (exists(marker) && (await appendToIndex(handoff.home, formatRow(rowOf(handoff.record), Date.now()))))
    removeFile(marker);
}
