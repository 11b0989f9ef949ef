import type { Call } from "../../api/call";
import type { RecoverOptions } from "../../api/recover";
import { recover } from "../../api/recover";
import { FirstDamage } from "../damage";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call, flags: RecoverOptions): Promise<number> {
  const damage = new FirstDamage();
  const result = await recover(call, { ...flags, onDamage: damage.onDamage });
  await invocation.print(result, async () => (await import("../text/brief")).recoverText(invocation, result.actions));
  damage.throwIfAny();
  return result.actions.some(({ action }) => action === "in_flight") ? 1 : 0;
}
