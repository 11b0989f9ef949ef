import { readdirSync, renameSync, rmSync } from "node:fs";
import pMap from "p-map";
import type { Q2cError } from "../protocol/errors";
import { fileKey, randomHex } from "../protocol/ids";
import { isTerminalState } from "../protocol/transitions";
import { exists, removeFile, syncDirectory, writeDurably } from "../support/durable";
import { FILES, Handoff, summaryOf } from "./handoff";
import type { Home } from "./home";
import { type Row, readIndexBackwards } from "./index-file";
import { rewriteIndex } from "./rebuild";
import { loadOrReport } from "./scan";

const PARALLEL_SYNCS = 32;

/** Deletes the handoffs that ended before `beforeMs`, leaving a tombstone for each. Returns how many. */
export async function purge(home: Home, beforeMs: number, onDamage: (error: Q2cError) => void): Promise<number> {
  const gone = new Set<string>();
  let purged = 0;
  const purgeRow = async ({ id }: Row): Promise<void> => {
    const key = fileKey(id);
    const stored = loadOrReport(home, key, onDamage);
    if (!stored || exists(home.path("open", key))) return;
    if (stored instanceof Handoff) {
      if (!isTerminalState(stored.record.state) || Date.parse(stored.record.since) > beforeMs) return;
      await entomb(stored);
      purged++;
    }
    // Also for a tombstone: a killed purge may have left files beside it.
    const directory = home.path("handoffs", key);
    for (const entry of readdirSync(directory, { withFileTypes: true })) {
      if (entry.isDirectory()) rmSync(`${directory}/${entry.name}`, { recursive: true, force: true });
      else if (entry.name !== FILES.tombstone) removeFile(`${directory}/${entry.name}`);
    }
    gone.add(id);
  };
  await pMap(
    allRows(home).filter((row) => row.createdMs <= beforeMs),
    purgeRow,
    { concurrency: PARALLEL_SYNCS },
  );
  if (gone.size > 0) await rewriteIndex(home, async () => allRows(home).filter((row) => !gone.has(row.id)));
  return purged;
}

async function entomb(handoff: Handoff): Promise<void> {
  const draft = handoff.path(`${FILES.tombstone}.${randomHex(8)}`);
  // A torn tombstone would hide a whole handoff, so it takes its name only once it is known to be complete.
  await writeDurably(draft, `${JSON.stringify({ purged: true, ...summaryOf(handoff) })}\n`, "w");
  renameSync(draft, handoff.path(FILES.tombstone));
  handoff.home.noteSideEffect();
  await syncDirectory(handoff.directory);
}

function allRows(home: Home): Row[] {
  const rows = new Map<string, Row>();
  readIndexBackwards(home, (row) => Boolean(rows.set(row.id, row)));
  return [...rows.values()];
}
