import { Handoff, summaryOf } from "../../ledger/handoff";
import { mustLookUp } from "../../ledger/lookup";
import { excerpt } from "../../security/redact";
import { cancel } from "../../transport/finish";
import type { Invocation } from "../invocation";
import { openContext } from "../open-home";

const MAX_REASON_CHARS = 1000;

export async function run(invocation: Invocation, flags: { reason?: string }, id: string): Promise<number> {
  const context = await openContext(invocation);
  const stored = await mustLookUp(context.home, id);
  const done =
    stored instanceof Handoff
      ? await cancel(context, stored, excerpt(flags.reason || "cancelled by request", MAX_REASON_CHARS))
      : undefined;
  const { request_id, state } = summaryOf(stored);
  const result = {
    request_id,
    status: done ? "cancelled" : "already-terminal",
    state,
    inflight_cancelled: done?.inflight ?? false,
  };
  await invocation.print(result, async () => (await import("../text/brief")).cancelText(invocation, result));
  return done ? 0 : 1;
}
