import { setMaxListeners } from "node:events";
import { awaitsCaller } from "../handoff/record";
import type { Handoff } from "../ledger/handoff";
import { sweepStaging } from "../ledger/publish";
import { indexesAreSound, rebuildIndexes } from "../ledger/rebuild";
import { unsettledHandoffs } from "../ledger/unsettled";
import type { State } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import { isTerminalState } from "../protocol/transitions";
import { optionalFlag, optionalText } from "../support/fields";
import { continueInBackground } from "../transport/background";
import type { Call, Context } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import type { DriveOptions, Stop } from "../transport/drive";
import { drive } from "../transport/drive";
import { DEFAULT_JOBS, inLanes } from "../transport/lanes";
import { hasLiveDriver } from "../transport/liveness";
import { Damage } from "./damage";
import type { OptionsOf, Tolerant } from "./options";
import { callback, checkOptions, count, timeoutMsOf } from "./options";

const RECOVER = { jobs: count, timeout: optionalText, rebuild: optionalFlag };

export type RecoverOptions = OptionsOf<typeof RECOVER> & Tolerant;

export interface RecoverResult {
  recovered: string[];
  home: string;
  actions: RecoveryAction[];
  damaged?: string[];
}

export interface RecoveryAction {
  action: string;
  request_id?: string;
  state?: State;
  why?: string;
}

/** An abort ends the wait, as the timeout does: what is unfinished goes on in the background. */
export async function recover(call: Call, options: RecoverOptions = {}): Promise<RecoverResult> {
  checkOptions({ ...RECOVER, onDamage: callback }, options);
  const context = await loadContextToAct(call);
  const { home } = context;
  const { jobs = DEFAULT_JOBS, signal } = options;
  const deadline = Date.now() + timeoutMsOf(context, options.timeout);
  const damage = new Damage(options);
  const actions: RecoveryAction[] = [];
  const recovered: string[] = [];
  const unfinished: string[] = [];
  if (home.check()) {
    if (options.rebuild || !(await indexesAreSound(home))) {
      await rebuildIndexes(home, damage.add);
      actions.push({ action: "rebuilt_indexes" });
    }
    await sweepStaging(home);
    const run = async (handoff: Handoff): Promise<void> => {
      const stop = await recoverOne(context, handoff, { deadline, signal, passive: Date.now() >= deadline }, damage);
      const action = stop && actionOf(handoff, stop);
      if (!action) return;
      actions.push({ request_id: handoff.id, action, state: handoff.record.state, why: handoff.record.failure?.why });
      if (stop.at === "waiting") unfinished.push(handoff.key);
      else if (stop.did.size > 0) recovered.push(handoff.id);
    };
    if (signal) setMaxListeners(0, signal);
    await inLanes(unsettledHandoffs(home, damage.add), { jobs, run, laneOf: ({ record }) => record.origin.receiver });
    await continueInBackground(context, unfinished, jobs);
  }
  return { recovered, home: home.root, actions, ...damage.field };
}

async function recoverOne(
  context: Context,
  handoff: Handoff,
  options: DriveOptions,
  damage: Damage,
): Promise<Stop | undefined> {
  try {
    return hasLiveDriver(handoff) ? undefined : await drive(context, handoff, options);
  } catch (error) {
    // It ended and was purged in the meantime.
    if (error instanceof Q2cError && error.code === "NO_REPLY") return undefined;
    if (!(error instanceof Q2cError) || error.exitCode === 1) throw error;
    damage.add(new Q2cError("RECORD_DAMAGED", `${handoff.id}: ${error.message}`, "q2c doctor"));
    return undefined;
  }
}

function actionOf({ record }: Handoff, { at, did }: Stop): string | undefined {
  if (at !== "rest") return at === "live" ? "live_not_authorized" : "in_flight";
  if (did.size === 0) return awaitsCaller(record) ? "awaits_caller" : undefined;
  if (did.has("expire")) return "expired";
  if (record.state === "CANCELLED" || record.state === "EXPIRED" || (!did.has("judge") && !did.has("launch")))
    return isTerminalState(record.state) && !did.has("notify") ? "stopped" : "notified";
  if (record.state === "DELIVERY_FAILED") return "parked";
  return did.has("launch") ? "delivered" : "collected";
}
