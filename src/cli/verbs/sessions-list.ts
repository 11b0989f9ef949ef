import { allSessions } from "../../sessions/store";
import { Damage } from "../damage";
import type { Invocation } from "../invocation";
import { openHome } from "../open-home";

export async function run(invocation: Invocation): Promise<number> {
  const damage = new Damage();
  const sessions = allSessions(await openHome(invocation), damage.add);
  const result = sessions.map(({ profile, current, bindings }) => ({
    ...profile,
    provider_session_id: current?.id ?? "",
    bindings,
  }));
  await invocation.print(result, async () => (await import("../text/list")).sessionsText(invocation, sessions));
  return damage.exitCode(invocation);
}
