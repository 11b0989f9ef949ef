import { Handoff, summaryOf } from "../ledger/handoff";
import { mustLookUp } from "../ledger/lookup";
import type { State } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import { excerpt } from "../security/redact";
import { optionalText } from "../support/fields";
import { cancelHandoff } from "../transport/cancel";
import type { Call } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import type { Abortable, OptionsOf } from "./options";
import { checkId, checkOptions } from "./options";

const MAX_REASON_CHARS = 1000;
const CANCEL = { reason: optionalText };

export type CancelOptions = OptionsOf<typeof CANCEL> & Abortable;

export interface CancelResult {
  request_id: string;
  status: "cancelled" | "already-terminal";
  state: State;
  inflight_cancelled: boolean;
}

export async function cancel(call: Call, id: string, options: CancelOptions = {}): Promise<CancelResult> {
  checkOptions(CANCEL, options);
  // Stopping an agent must not wait for its user to mend the settings.
  const context = await loadContextToAct(call).catch((error: unknown) => {
    if (error instanceof Q2cError && error.code.startsWith("CONFIG_")) return loadContextToAct(call, true);
    throw error;
  });
  const stored = await mustLookUp(context.home, checkId(id));
  const reason = excerpt(options.reason || "cancelled by request", MAX_REASON_CHARS);
  const done = stored instanceof Handoff ? await cancelHandoff(context, stored, reason) : undefined;
  const { request_id, state } = summaryOf(stored);
  return {
    request_id,
    status: done ? "cancelled" : "already-terminal",
    state,
    inflight_cancelled: done?.inflight ?? false,
  };
}
