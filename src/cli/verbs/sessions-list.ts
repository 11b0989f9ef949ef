import type { Call } from "../../api/call";
import { listSessions } from "../../api/sessions";
import { FirstDamage } from "../damage";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call): Promise<number> {
  const damage = new FirstDamage();
  const sessions = await listSessions(call, { onDamage: damage.onDamage });
  await invocation.print(sessions, async () => (await import("../text/list")).sessionsText(invocation, sessions));
  damage.throwIfAny();
  return 0;
}
