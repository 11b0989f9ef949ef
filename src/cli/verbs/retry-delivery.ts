import { Handoff, summaryOf } from "../../ledger/handoff";
import { mustLookUp } from "../../ledger/lookup";
import type { Leg } from "../../protocol/enums";
import { Q2cError } from "../../protocol/errors";
import { isTerminal } from "../../protocol/transitions";
import { attend, timeoutOf } from "../attend";
import { Interrupt } from "../interrupt";
import type { Invocation } from "../invocation";
import { openContext } from "../open-home";

export async function run(
  invocation: Invocation,
  flags: { leg?: Leg; reply?: boolean; timeout?: string },
  id: string,
): Promise<number> {
  const context = await openContext(invocation);
  const timeoutMs = timeoutOf(context, flags.timeout);
  const stored = await mustLookUp(context.home, id);
  const { request_id, state } = summaryOf(stored);
  if (!(stored instanceof Handoff) || isTerminal(state)) {
    throw new Q2cError(
      "RETRY_ON_TERMINAL",
      `${request_id} is ${state}, which is final; send a new handoff instead`,
      `q2c trace ${request_id}`,
    );
  }
  const { reply } = stored.record;
  if (flags.leg === "result" && !reply) {
    throw new Q2cError(
      "RETRY_LEG_MISMATCH",
      `${request_id} has no reply to deliver yet`,
      `q2c retry-delivery ${request_id}`,
    );
  }
  const note =
    flags.leg === "request" && reply
      ? "a reply is on record, so the result leg was delivered and the receiver was not run again"
      : undefined;
  return attend(invocation, context, stored, {
    status: "joined",
    timeoutMs,
    interrupt: new Interrupt(),
    retry: true,
    replyOnly: flags.reply,
    note,
  });
}
