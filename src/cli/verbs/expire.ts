import { widenSyncPool } from "../../ledger/durable";
import { openHandoffs } from "../../ledger/open";
import { parseMoment } from "../../protocol/time";
import { isTerminal } from "../../protocol/transitions";
import { drive } from "../../transport/drive";
import { Damage } from "../damage";
import type { Invocation } from "../invocation";
import { openContext } from "../open-home";

export async function run(invocation: Invocation, flags: { purgeBefore?: string }): Promise<number> {
  const beforeMs =
    flags.purgeBefore === undefined ? undefined : parseMoment("--purge-before", flags.purgeBefore, Date.now(), -1);
  if (beforeMs !== undefined) widenSyncPool();
  const context = await openContext(invocation);
  const { home } = context;
  const damage = new Damage();
  const open = home.check() ? openHandoffs(home, damage.add).filter(({ record }) => !isTerminal(record.state)) : [];
  const expired: string[] = [];
  for (const handoff of open) {
    if (handoff.record.reply || !(Date.parse(handoff.record.origin.expires_at) <= Date.now())) continue;
    await drive(context, handoff, { passive: true });
    if (handoff.record.state === "EXPIRED") expired.push(handoff.id);
  }
  const purge = async (ms: number): Promise<number> =>
    home.check() ? (await import("../../ledger/purge")).purge(home, ms, damage.add) : 0;
  const result = {
    expired,
    checked: open.length,
    purged: beforeMs === undefined ? undefined : await purge(beforeMs),
    ...damage.field,
  };
  await invocation.print(result, async () => (await import("../text/brief")).expireText(result));
  return damage.exitCode(invocation);
}
