import { readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import * as z from "zod/mini";
import type { Q2cError } from "../protocol/errors";
import { isTerminalState } from "../protocol/transitions";
import { exists, makeDirectory, removeFile, replaceFile, syncDirectory, touchFile } from "../support/durable";
import { unless } from "../support/errno";
import { tryJson } from "../support/schema";
import { clearBesideTombstone, Handoff, summaryOf, type Tombstone } from "./handoff";
import { AREAS, type Home, INDEX_HEADER } from "./home";
import { appendRows, crc32, formatRow, parseRows } from "./index-file";
import { claimKey, impliedRequestId, keyPath, readKeyFile } from "./keys";
import { withMaintenanceLock } from "./lock";
import type { Row } from "./row";
import { rowOf } from "./row";
import { ignoreDamage, loadOrReport, reportingDamage, storedKeys } from "./scan";

const stampSchema = z.object({ bytes: z.number(), crc: z.number(), changed_ms: z.number(), inode: z.number() });

/** Whether the indexes look sound. A stamp of the last check keeps this from reading an index that has not changed. */
export async function indexesAreSound(home: Home): Promise<boolean> {
  const path = home.path("index");
  if (!exists(path) || exists(home.path("index.next")) || !AREAS.every((area) => exists(home.path(area)))) return false;
  const { ctimeMs, ino, size } = statSync(path);
  const stamp = stampSchema.safeParse(
    tryJson(unless(["ENOENT"], () => readFileSync(home.path("index.checked"), "utf8")) ?? ""),
  ).data;
  if (stamp?.changed_ms === ctimeMs && stamp.inode === ino && stamp.bytes === size) return true;
  const whole = readFileSync(path);
  const bytes = whole.subarray(0, whole.lastIndexOf("\n") + 1);
  const checked = stamp ?? { bytes: INDEX_HEADER.length, crc: crc32(INDEX_HEADER) };
  if (crc32(bytes.subarray(0, checked.bytes)) !== checked.crc) return false;
  if (!reportingDamage(ignoreDamage, () => parseRows(home, bytes.toString("utf8", checked.bytes)))) return false;
  await replaceFile(
    home.path("index.checked"),
    JSON.stringify({ bytes: bytes.length, crc: crc32(bytes), changed_ms: ctimeMs, inode: ino }),
  );
  return true;
}

/** Derives the index, the open markers and the key files from the logs again. */
export async function rebuildIndexes(home: Home, onDamage: (error: Q2cError) => void): Promise<void> {
  home.noteSideEffect();
  for (const area of AREAS) makeDirectory(home.path(area));
  for (const name of storedKeys(home.path("keys"))) {
    const path = home.path("keys", name);
    reportingDamage(
      () => removeFile(path),
      () => readKeyFile(path),
    );
  }
  await rewriteIndex(home, async () => {
    const rows: Row[] = [];
    for (const key of storedKeys(home.path("handoffs"))) {
      const stored = loadOrReport(home, key, onDamage);
      if (stored) await restoreKey(home, stored);
      if (stored instanceof Handoff && isTerminalState(stored.record.state)) rows.push(rowOf(stored));
      else if (stored instanceof Handoff || !stored) touchFile(home.path("open", key));
      // The new index will not lead a later purge to it.
      else clearBesideTombstone(home, key);
      // The lock is kept fresh by a timer.
      await breathe();
    }
    await syncDirectory(home.path("open"));
    return rows;
  });
}

/** Replaces the index with `makeRows`' rows, and keeps those that others append meanwhile. */
export function rewriteIndex(home: Home, makeRows: () => Promise<Row[]>): Promise<void> {
  return withMaintenanceLock(home, async () => {
    const [path, next] = [home.path("index"), home.path("index.next")];
    touchFile(path);
    const known = statSync(path).size;
    const rows = (await makeRows()).sort((a, b) => a.createdMs - b.createdMs);
    await home.ensure();
    // Among these are the drafts of rewrites that were killed, whose subjects a purge must not leave behind.
    for (const name of readdirSync(home.store))
      if (/^index\.(checked$|next\.)/.test(name)) removeFile(join(home.store, name));
    // From here on, others append to both files, so the new one is whole before it takes the old one's place.
    await replaceFile(next, INDEX_HEADER + rows.map((row) => formatRow(row, 0)).join(""));
    const grown = readFileSync(path);
    const from = grown.indexOf("\x1e", known);
    if (from !== -1) await appendRows(next, grown.toString("utf8", from));
    // It is gone if this process stalled for so long that another took the lock and finished.
    unless(["ENOENT"], () => renameSync(next, path));
    await syncDirectory(home.store);
  });
}

export function lacksKeyFile(home: Home, stored: Handoff | Tombstone): boolean {
  const { idempotency_key, request_id } = summaryOf(stored);
  return impliedRequestId(idempotency_key) !== request_id && !exists(keyPath(home, idempotency_key));
}

async function restoreKey(home: Home, stored: Handoff | Tombstone): Promise<void> {
  const { idempotency_key, request_id } = summaryOf(stored);
  if (lacksKeyFile(home, stored)) await claimKey(home, { idempotency_key, request_id, staged: "" });
}
