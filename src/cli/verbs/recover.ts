import type { Handoff } from "../../ledger/handoff";
import { openHandoffs } from "../../ledger/open";
import { sweepStaging } from "../../ledger/publish";
import { indexesAreSound, rebuildIndexes } from "../../ledger/rebuild";
import type { State } from "../../protocol/enums";
import { EXIT_CODES, Q2cError } from "../../protocol/errors";
import { isTerminal } from "../../protocol/transitions";
import { awaitsCaller } from "../../trace/record";
import type { Context } from "../../transport/context";
import { drive, type Stop } from "../../transport/drive";
import { hasLiveDriver } from "../../transport/driver-claim";
import { DEFAULT_JOBS, inLanes } from "../../transport/many";
import { timeoutOf } from "../attend";
import { Damage } from "../damage";
import type { Invocation } from "../invocation";
import { openContext } from "../open-home";

export interface Action {
  action: string;
  request_id?: string;
  state?: State;
  why?: string;
}

export async function run(
  invocation: Invocation,
  flags: { jobs?: number; timeout?: string; rebuild?: boolean },
): Promise<number> {
  const context = await openContext(invocation);
  const { home } = context;
  const { jobs = DEFAULT_JOBS } = flags;
  const deadline = Date.now() + timeoutOf(context, flags.timeout);
  const damage = new Damage();
  const actions: Action[] = [];
  const recovered: string[] = [];
  const unfinished: Handoff[] = [];
  if (home.check()) {
    if (flags.rebuild || !(await indexesAreSound(home))) {
      await rebuildIndexes(home, damage.add);
      actions.push({ action: "rebuilt_indexes" });
    }
    await sweepStaging(home);
    await inLanes(
      openHandoffs(home, damage.add),
      ({ record }) => record.origin.receiver,
      jobs,
      async (handoff) => {
        const stop = await recover(context, handoff, deadline, damage);
        const action = stop && actionOf(handoff, stop);
        if (!action) return;
        actions.push({ request_id: handoff.id, action, state: handoff.record.state, why: handoff.record.failure?.why });
        if (stop.at === "waiting") unfinished.push(handoff);
        else if (stop.did.size > 0) recovered.push(handoff.id);
      },
    );
    if (unfinished.length > 0)
      await (await import("../../transport/background")).continueInBackground(home, unfinished, jobs);
  }
  await invocation.print({ recovered, home: home.root, actions, ...damage.field }, async () =>
    (await import("../text/brief")).recoverText(invocation, actions),
  );
  return damage.exitCode(invocation, unfinished.length > 0 ? 1 : 0);
}

async function recover(
  context: Context,
  handoff: Handoff,
  deadline: number,
  damage: Damage,
): Promise<Stop | undefined> {
  try {
    return hasLiveDriver(handoff)
      ? undefined
      : await drive(context, handoff, { deadline, passive: Date.now() >= deadline });
  } catch (error) {
    if (!(error instanceof Q2cError) || EXIT_CODES[error.code] === 1) throw error;
    damage.add(new Q2cError("RECORD_DAMAGED", `${handoff.id}: ${error.message}`, "q2c doctor"));
    return undefined;
  }
}

function actionOf({ record }: Handoff, { at, did }: Stop): string | undefined {
  if (at !== "rest") return at === "live" ? "live_not_authorized" : "in_flight";
  if (did.size === 0) return awaitsCaller(record) ? "awaits_caller" : undefined;
  if (did.has("expire")) return "expired";
  if (!did.has("judge") && !did.has("launch"))
    return isTerminal(record.state) && !did.has("notify") ? "stopped" : "notified";
  if (record.state === "DELIVERY_FAILED") return "parked";
  return did.has("launch") ? "delivered" : "collected";
}
