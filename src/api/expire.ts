import pMap from "p-map";
import { expiresAt } from "../handoff/record";
import type { Handoff } from "../ledger/handoff";
import { purge } from "../ledger/purge";
import { unsettledHandoffs } from "../ledger/unsettled";
import { usage } from "../protocol/errors";
import { parseMoment } from "../protocol/time";
import { isTerminalState } from "../protocol/transitions";
import { dropSession } from "../sessions/drop";
import { optionalFlag, optionalText } from "../support/fields";
import { cancelHandoff } from "../transport/cancel";
import type { Call } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import { drive } from "../transport/drive";
import { livenessOfHandoff } from "../transport/liveness";
import { Damage } from "./damage";
import type { OptionsOf, Tolerant } from "./options";
import { callback, checkOptions } from "./options";

const EXPIRE = { purgeBefore: optionalText, parked: optionalFlag };

export type ExpireOptions = OptionsOf<typeof EXPIRE> & Tolerant;

export interface ExpireResult {
  expired: string[];
  checked: number;
  purged?: number;
  sessions_dropped?: number;
  damaged?: string[];
}

export async function expire(call: Call, options: ExpireOptions = {}): Promise<ExpireResult> {
  checkOptions({ ...EXPIRE, onDamage: callback }, options);
  const { purgeBefore, parked, signal } = options;
  if (parked && purgeBefore === undefined) throw usage("--parked goes with --purge-before");
  const beforeMs = purgeBefore === undefined ? undefined : parseMoment("--purge-before", purgeBefore, Date.now(), -1);
  const context = await loadContextToAct(call);
  const damage = new Damage(options);
  const openOnes = (): Handoff[] =>
    context.home.check()
      ? unsettledHandoffs(context.home, damage.add).filter(({ record }) => !isTerminalState(record.state))
      : [];

  // The purge comes first, because on a full disk nothing else could be recorded.
  const freed = beforeMs === undefined ? undefined : await purgeEnded(context, beforeMs, new Set(), damage);
  const open = openOnes();
  const expired: string[] = [];
  const givenUp = new Set<string>();
  for (const handoff of open) {
    signal?.throwIfAborted();
    const isAbandoned =
      parked && Date.parse(handoff.record.since) <= (beforeMs ?? 0) && livenessOfHandoff(handoff) === "gone";
    if (isAbandoned && (await cancelHandoff(context, handoff, "given up by a purge"))) givenUp.add(handoff.id);
    else if (expiresAt(handoff.record) <= Date.now()) await drive(context, handoff, { passive: true });
    if (handoff.record.state === "EXPIRED") expired.push(handoff.id);
  }
  if (freed && givenUp.size > 0) {
    const more = await purgeEnded(context, beforeMs ?? 0, givenUp, damage);
    freed.purged += more.purged;
    freed.sessions_dropped += more.sessions_dropped;
  }
  return { expired, checked: open.length, ...freed, ...damage.field };
}

async function purgeEnded(
  { home }: Call,
  beforeMs: number,
  also: ReadonlySet<string>,
  damage: Damage,
): Promise<{ purged: number; sessions_dropped: number }> {
  let sessions_dropped = 0;
  const onEmptied = async (ids: readonly string[]): Promise<void> => {
    const dropped = await pMap(ids, (id) => dropSession(home, id), { concurrency: 32 });
    sessions_dropped = dropped.filter(Boolean).length;
  };
  const purged = home.check() ? await purge(home, { beforeMs, also, onDamage: damage.add, onEmptied }) : 0;
  return { purged, sessions_dropped };
}
