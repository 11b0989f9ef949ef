import { expiresAt } from "../handoff/record";
import { purge } from "../ledger/purge";
import { unsettledHandoffs } from "../ledger/unsettled";
import { parseMoment } from "../protocol/time";
import { isTerminalState } from "../protocol/transitions";
import { optionalText } from "../support/fields";
import type { Call } from "../transport/context";
import { loadContext } from "../transport/context";
import { drive } from "../transport/drive";
import { Damage } from "./damage";
import type { OptionsOf, Tolerant } from "./options";
import { callback, checkOptions } from "./options";

const EXPIRE = { purgeBefore: optionalText };

export type ExpireOptions = OptionsOf<typeof EXPIRE> & Tolerant;

export interface ExpireResult {
  expired: string[];
  checked: number;
  purged?: number;
  damaged?: string[];
}

export async function expire(call: Call, options: ExpireOptions = {}): Promise<ExpireResult> {
  checkOptions({ ...EXPIRE, onDamage: callback }, options);
  const { purgeBefore, signal } = options;
  const beforeMs = purgeBefore === undefined ? undefined : parseMoment("--purge-before", purgeBefore, Date.now(), -1);
  const context = await loadContext(call);
  const { home } = context;
  const damage = new Damage(options);
  const open = home.check()
    ? unsettledHandoffs(home, damage.add).filter(({ record }) => !isTerminalState(record.state))
    : [];
  const expired: string[] = [];
  for (const handoff of open.filter(({ record }) => expiresAt(record) <= Date.now())) {
    signal?.throwIfAborted();
    await drive(context, handoff, { passive: true });
    if (handoff.record.state === "EXPIRED") expired.push(handoff.id);
  }
  const purged = beforeMs === undefined ? undefined : home.check() ? await purge(home, beforeMs, damage.add) : 0;
  return { expired, checked: open.length, purged, ...damage.field };
}
