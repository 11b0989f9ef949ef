import * as z from "zod/mini";
import { acked } from "../handoff/moves";
import { awaitsCaller } from "../handoff/record";
import type { Tombstone } from "../ledger/handoff";
import { Handoff } from "../ledger/handoff";
import { settle } from "../ledger/unsettled";
import type { State } from "../protocol/enums";
import { isTerminalState } from "../protocol/transitions";
import type { Session } from "../sessions/session";
import { mustLoadSession } from "../sessions/store";
import { continueInBackground } from "../transport/background";
import { cancelHandoff } from "../transport/cancel";
import type { Context } from "../transport/context";
import type { Stop, Waiting } from "../transport/drive";
import { drive } from "../transport/drive";
import { whileHandingOver } from "../transport/handover";
import { isInOtherHands } from "../transport/liveness";
import type { Abortable } from "./options";
import { callback } from "./options";
import type { Report, SendStatus } from "./report";
import { acknowledged, reportOf } from "./report";

/** How a handoff stands while its caller waits. */
export interface Progress {
  request_id: string;
  state: State;
  waiting_for?: string;
  /** What the agent was last seen doing, and when, in milliseconds since 1970. */
  activity?: string;
  output_at?: number;
}

export interface WaitControls extends Abortable {
  /**
   * What an abort does. With `continue`, the default, the wait ends and the handoff goes on in the background. With
   * `cancel`, a handoff that this call created is cancelled, and any other is left as it is.
   */
  onAbort?: "continue" | "cancel";
  onProgress?(progress: Progress): void;
  /** Takes the report before q2c records `ACKED` for the caller. If it returns false or throws, the reply waits for a join. */
  deliver?(report: Report): unknown;
}

export const WAIT_CONTROLS = {
  onAbort: z.optional(z.enum(["continue", "cancel"])),
  onProgress: callback,
  deliver: callback,
};

/** A stored handoff, and how this call came by it. */
export interface Taken {
  status: SendStatus;
  stored: Handoff | Tombstone;
  note?: string;
  warnings?: readonly string[];
}

export interface Wait extends WaitControls {
  timeoutMs: number;
  /** Send a parked handoff again. */
  retry?: boolean;
  holdBack?: AbortSignal;
}

/** The one way a caller gets a reply: drive the handoff, deliver the report, and only then record the acknowledgement. */
export async function waitForReply(context: Context, taken: Taken, wait: Wait): Promise<Report> {
  const { stored } = taken;
  const stop = stored instanceof Handoff ? await driveForCaller(context, stored, taken.status, wait) : undefined;
  const handOver = async (): Promise<Report> => {
    const report = reportOf(context, taken, stop);
    if (!(stored instanceof Handoff) || !awaitsCaller(stored.record)) {
      await wait.deliver?.(report);
      return report;
    }
    const delivered = (await wait.deliver?.(acknowledged(report))) !== false;
    if (delivered && (await stored.update((record) => (awaitsCaller(record) ? acked("caller") : undefined))))
      await settle(stored);
    return stored.record.state === "ACKED" ? acknowledged(report) : report;
  };
  return stored instanceof Handoff && awaitsCaller(stored.record) ? whileHandingOver(stored, handOver) : handOver();
}

/** For a caller that does not wait. Returns the report, and the handoff's key if it still needs a driver. */
export function reportWithoutWaiting(context: Context, taken: Taken): { report: Report; inFlight: string[] } {
  const report = reportOf(context, taken);
  return {
    report,
    inFlight: taken.stored instanceof Handoff && report.pump.status === "in_flight" ? [taken.stored.key] : [],
  };
}

async function driveForCaller(context: Context, handoff: Handoff, status: SendStatus, wait: Wait): Promise<Stop> {
  const { signal, retry, timeoutMs, holdBack, onProgress } = wait;
  const onWait = (waiting?: Waiting): void =>
    onProgress?.({
      request_id: handoff.id,
      state: handoff.record.state,
      waiting_for: waiting?.for,
      activity: waiting?.activity,
      output_at: waiting?.outputAt,
    });
  const caller = context.caller();
  onWait();
  const endWait = caller.isAgent ? caller.beginWait(sessionsAhead(context, handoff, wait)) : undefined;
  const stop = await drive(context, handoff, {
    deadline: Date.now() + timeoutMs,
    signal,
    retry,
    holdBack,
    onWait,
  }).finally(endWait);
  if (signal?.aborted && wait.onAbort === "cancel") {
    if (status === "created") await cancelHandoff(context, handoff, "interrupted by its sender");
  } else if (stop.at === "waiting" && !isInOtherHands(handoff)) await continueInBackground(context, [handoff.key]);
  return stop;
}

/** The sessions whose turns the handoff still needs. */
function sessionsAhead({ home }: Context, { record }: Handoff, { retry }: Wait): Session[] {
  if (isTerminalState(record.state) || (record.state === "DELIVERY_FAILED" && !retry)) return [];
  const { receiver, sender, ack_by } = record.origin;
  return [...(record.reply ? [] : [receiver]), ...(ack_by === "agent" ? [sender] : [])].map((id) =>
    mustLoadSession(home, id),
  );
}
