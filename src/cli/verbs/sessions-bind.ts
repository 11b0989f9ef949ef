import { mustFindSession, validateProviderId } from "../../sessions/address";
import { boundByPerson } from "../../sessions/session";
import type { Invocation } from "../invocation";
import { openContext } from "../open-home";

export async function run(
  invocation: Invocation,
  flags: { session: string; provider: string; reason: string },
): Promise<number> {
  const { home, adapters } = await openContext(invocation);
  const session = await mustFindSession(home, flags.session);
  const provider_session_id = validateProviderId(adapters.find(session.profile.adapter), flags.provider);
  await session.update(() => boundByPerson(provider_session_id, flags.reason));
  const result = { session_id: session.id, provider_session_id, bindings: session.bindings.length };
  await invocation.print(result, async () =>
    (await import("../text/brief")).sessionBoundText(session.profile, provider_session_id),
  );
  return 0;
}
