import type { Call } from "../../api/call";
import type { ExpireOptions } from "../../api/expire";
import { expire } from "../../api/expire";
import { FirstDamage } from "../damage";
import type { Invocation } from "../invocation";
import { widenSyncPool } from "../sync-pool";

export async function run(invocation: Invocation, call: Call, flags: ExpireOptions): Promise<number> {
  if (flags.purgeBefore !== undefined) widenSyncPool();
  const damage = new FirstDamage();
  const result = await expire(call, { ...flags, onDamage: damage.onDamage });
  await invocation.print(result, async () => (await import("../text/brief")).expireText(result));
  damage.throwIfAny();
  return 0;
}
