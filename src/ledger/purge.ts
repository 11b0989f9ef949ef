import pMap from "p-map";
import { fileKey, randomHex } from "../protocol/ids";
import { isTerminalState } from "../protocol/transitions";
import { exists, linkExclusively, removeFile, syncDirectory, writeDurably } from "../support/durable";
import { isDiskFull, unless } from "../support/errno";
import { clearBesideTombstone, FILES, Handoff, summaryOf } from "./handoff";
import type { Home } from "./home";
import { readIndexBackwards } from "./index-file";
import { rewriteIndex } from "./rebuild";
import type { Row } from "./row";
import type { OnDamage } from "./scan";
import { loadOrReport } from "./scan";
import { unsettledHandoffs } from "./unsettled";

const PARALLEL_SYNCS = 32;

export interface Purge {
  beforeMs: number;
  /** Handoffs to delete although they ended later than that. */
  also: ReadonlySet<string>;
  onDamage: OnDamage;
  /** Gets the sessions that no handoff names any more. It runs before the index forgets them, so a killed purge repeats it. */
  onEmptied(sessionIds: readonly string[]): Promise<void>;
}

/** Deletes the handoffs that ended before `beforeMs`, leaving a tombstone for each. Returns how many. */
export async function purge(home: Home, { beforeMs, also, onDamage, onEmptied }: Purge): Promise<number> {
  const gone = new Set<string>();
  const emptied = new Set<string>();
  let purged = 0;
  const purgeRow = async ({ id, sender, receiver }: Row): Promise<void> => {
    const key = fileKey(id);
    const stored = loadOrReport(home, key, onDamage);
    if (!stored || (stored instanceof Handoff && exists(home.path("open", key)))) return;
    if (stored instanceof Handoff) {
      if (!isTerminalState(stored.record.state) || (Date.parse(stored.record.since) > beforeMs && !also.has(id)))
        return;
      if (await entomb(stored)) purged++;
    }
    clearBesideTombstone(home, key);
    gone.add(id);
    emptied.add(sender).add(receiver);
  };
  // On a full disk, one handoff's files make the room for another's tombstone.
  const waiting: Row[] = [];
  const orWait = (row: Row): Promise<void> =>
    purgeRow(row).catch((error: unknown) => {
      if (!isDiskFull(error)) throw error;
      waiting.push(row);
    });
  const due = allRows(home).filter(({ id, createdMs }) => createdMs <= beforeMs || also.has(id));
  await pMap(due, orWait, { concurrency: PARALLEL_SYNCS });
  for (const row of waiting) await purgeRow(row);
  if (gone.size === 0) return purged;
  await rewriteIndex(home, async () => {
    // Open ones first: one that settles meanwhile is in the index before its marker goes.
    const open = unsettledHandoffs(home, onDamage).map(({ record }) => record.origin);
    const kept = allRows(home).filter(({ id }) => !gone.has(id));
    for (const { sender, receiver } of [...open, ...kept])
      for (const party of [sender, receiver]) emptied.delete(party);
    await onEmptied([...emptied]);
    return kept;
  });
  return purged;
}

/** False if another purge was first. */
async function entomb(handoff: Handoff): Promise<boolean> {
  // What was sent and printed goes first. No reader needs it, and it frees the space that the tombstone takes.
  for (const attempt of handoff.record.attempts) {
    const { stdin, stdout, stderr } = handoff.turn(attempt).files;
    [stdin, stdout, stderr].forEach(removeFile);
  }
  handoff.home.noteSideEffect();
  const draft = handoff.path(`${FILES.tombstone}.${randomHex(8)}`);
  try {
    // A torn tombstone would hide a whole handoff, so it takes its name only once it is known to be complete.
    await writeDurably(draft, `${JSON.stringify({ purged: true, ...summaryOf(handoff) })}\n`, "w");
    const isFirst = unless(["ENOENT"], () => linkExclusively(draft, handoff.path(FILES.tombstone))) ?? false;
    await syncDirectory(handoff.directory);
    return isFirst;
  } finally {
    removeFile(draft);
  }
}

function allRows(home: Home): Row[] {
  const rows = new Map<string, Row>();
  readIndexBackwards(home, (row) => Boolean(rows.set(row.id, row)));
  return [...rows.values()];
}
