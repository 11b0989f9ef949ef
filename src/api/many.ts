// What a batch and a send to several receivers share.

import { setMaxListeners } from "node:events";
import { awaitsReceiver } from "../handoff/record";
import { Handoff } from "../ledger/handoff";
import type { Draft } from "../protocol/draft";
import type { Session } from "../sessions/session";
import { continueInBackground } from "../transport/background";
import type { Context } from "../transport/context";
import { enqueue } from "../transport/intake/enqueue";
import type { Prepared } from "../transport/intake/order";
import { inLanes } from "../transport/lanes";
import { abortSignal, callback } from "./options";
import type { Report } from "./report";
import type { WaitingOptions } from "./send-options";
import { waits } from "./send-options";
import type { WaitControls } from "./wait";
import { reportWithoutWaiting, WAIT_CONTROLS, waitForReply } from "./wait";

export type BatchReport = Report & { line: number; to: string };

export interface ManyControls extends Omit<WaitControls, "deliver"> {
  /** As for `send`, and called for each handoff when it comes to rest. */
  deliver?(report: BatchReport): unknown;
  /** Once this has aborted nothing new is started, and the turns that run are left to finish. */
  drain?: AbortSignal;
}

export const MANY_CONTROLS = { ...WAIT_CONTROLS, drain: abortSignal, stdin: callback, onSilence: callback };

/** Until something has been started, a drain ends the call as an abort does. */
export function stopSignalOf({ signal, drain }: ManyControls): AbortSignal {
  return AbortSignal.any([signal, drain].filter((given) => given !== undefined));
}

export interface Item {
  line: number;
  draft: Draft;
  /** The receiver, unless it is a fresh session. */
  session: Session | undefined;
  timeoutMs: number;
  prepare(): Promise<Prepared>;
}

export type Many = ManyControls & WaitingOptions & { jobs: number; onDone(report: BatchReport): void };

/** Handoffs to one session have their turns in the order of the items, whoever ends up driving them. */
export async function sendMany(
  context: Context,
  items: Iterable<Item> | AsyncIterable<Item>,
  many: Many,
): Promise<void> {
  const { jobs, signal, drain, detach, onDone } = many;
  const latest = new Map<string, string>();
  const detached: string[] = [];
  const isStopped = (): boolean => signal?.aborted === true || drain?.aborted === true;
  if (signal) setMaxListeners(0, signal);

  const run = async ({ line, draft, session, timeoutMs, prepare }: Item): Promise<void> => {
    const prepared = isStopped() ? undefined : await prepare();
    if (!prepared || isStopped()) return;
    if (session && "handoff" in prepared) prepared.handoff.origin.after = latest.get(session.id);
    const taken = { ...(await enqueue(context, prepared)), warnings: prepared.warnings };
    if (session && taken.stored instanceof Handoff && awaitsReceiver(taken.stored.record))
      latest.set(session.id, taken.stored.id);
    const labelled = (report: Report): BatchReport => ({ ...report, line, to: draft.receiver });
    const deliver = (report: Report): unknown => many.deliver?.(labelled(report));
    if (waits(many))
      return onDone(labelled(await waitForReply(context, taken, { ...many, timeoutMs, deliver, holdBack: drain })));
    const { report, inFlight } = reportWithoutWaiting(context, taken);
    if (detach) detached.push(...inFlight);
    await deliver(report);
    onDone(labelled(report));
  };

  async function* untilStopped(): AsyncGenerator<Item> {
    for await (const item of items) {
      if (isStopped()) return;
      yield item;
    }
  }

  await context.home.ensure();
  try {
    await inLanes(untilStopped(), {
      jobs,
      run,
      // Repeats of one key share a lane too, so that the first of them is the one created.
      laneOf: ({ session, draft, line }) => session?.id ?? draft.idempotency_key ?? draft.request_id ?? line,
      weightOf: ({ draft }) => 1 + Math.floor(draft.payload.length / 16_384),
    });
  } finally {
    await continueInBackground(context, detached, jobs);
  }
}

/** The reports in the order of the lines. */
export async function collectReports(start: (onDone: Many["onDone"]) => Promise<void>): Promise<BatchReport[]> {
  const reports: BatchReport[] = [];
  await start((report) => reports.push(report));
  return reports.sort((a, b) => a.line - b.line);
}
