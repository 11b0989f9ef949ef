import * as z from "zod/mini";
import { Handoff, summaryOf } from "../ledger/handoff";
import { mustLookUp } from "../ledger/lookup";
import { LEGS } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import { isTerminalState } from "../protocol/transitions";
import { optionalText } from "../support/fields";
import type { Call } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import type { OptionsOf } from "./options";
import { checkId, checkOptions, timeoutMsOf } from "./options";
import type { Report } from "./report";
import type { WaitControls } from "./wait";
import { WAIT_CONTROLS, waitForReply } from "./wait";

const RETRY = { leg: z.optional(z.enum(LEGS)), timeout: optionalText };

export type RetryOptions = OptionsOf<typeof RETRY> & WaitControls;

export async function retryDelivery(call: Call, id: string, options: RetryOptions = {}): Promise<Report> {
  checkOptions({ ...RETRY, ...WAIT_CONTROLS }, options);
  const context = await loadContextToAct(call);
  const timeoutMs = timeoutMsOf(context, options.timeout);
  const stored = await mustLookUp(context.home, checkId(id));
  const { request_id, state } = summaryOf(stored);
  if (!(stored instanceof Handoff) || isTerminalState(state)) {
    const detail = `${request_id} is ${state}, which is final; send a new handoff instead`;
    throw new Q2cError("RETRY_ON_TERMINAL", detail, `q2c trace ${request_id}`);
  }
  const { reply } = stored.record;
  if (options.leg === "result" && !reply)
    throw new Q2cError(
      "RETRY_LEG_MISMATCH",
      `${request_id} has no reply to deliver yet`,
      `q2c retry-delivery ${request_id}`,
    );
  const note =
    options.leg === "request" && reply
      ? "a reply is on record, so the result leg was delivered and the receiver was not run again"
      : undefined;
  return waitForReply(context, { status: "joined", stored, note }, { ...options, timeoutMs, retry: true });
}
