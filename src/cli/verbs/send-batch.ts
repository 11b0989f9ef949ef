import { widenSyncPool } from "../../ledger/durable";
import { Handoff } from "../../ledger/handoff";
import { continueInBackground } from "../../transport/background";
import type { Context } from "../../transport/context";
import { enqueue } from "../../transport/enqueue";
import { DEFAULT_JOBS, inLanes } from "../../transport/many";
import type { Preparer } from "../../transport/prepare";
import { handOver, outlastedWait, waitFor } from "../attend";
import { type Line, prepareBatch } from "../batch-file";
import { EXIT_INTERRUPTED, Interrupt } from "../interrupt";
import type { Invocation } from "../invocation";
import { exitCodeOf, type Report, reportOf } from "../report";

export interface Batch {
  file: string;
  jobs?: number;
  detach?: boolean;
  waits: boolean;
  /** For each handoff. */
  timeoutMs: number;
}

/** One output line per handoff, as each comes to rest. Handoffs to one session go in the file's order. */
export async function sendBatch(
  invocation: Invocation,
  context: Context,
  preparer: Preparer,
  batch: Batch,
): Promise<number> {
  const { jobs = DEFAULT_JOBS, waits, detach, timeoutMs } = batch;
  widenSyncPool();
  const lines = await prepareBatch(batch.file, preparer);
  const interrupt = new Interrupt();
  const detached: Handoff[] = [];
  let exitCode = 0;
  const print = (report: Report, { line }: Line): Promise<boolean> =>
    invocation.print({ ...report, line }, async () =>
      (await import("../text/report")).batchLineText(invocation, report, line),
    );

  const send = async (line: Line): Promise<number> => {
    const { status, stored } = await enqueue(context, line);
    if (waits && stored instanceof Handoff) {
      const stop = await waitFor(context, stored, status, interrupt, { deadline: Date.now() + timeoutMs });
      if (outlastedWait(stored, stop, interrupt)) await continueInBackground(context.home, [stored]);
      const report = reportOf(context, status, stored, stop);
      return handOver(stored, report, () => print(report, line));
    }
    const report = reportOf(context, status, stored);
    if (detach && stored instanceof Handoff && report.pump.status === "in_flight") detached.push(stored);
    await print(report, line);
    return exitCodeOf(report, waits);
  };

  await context.home.ensure();
  await inLanes(lines, laneOf, jobs, async (line) => {
    if (!interrupt.aborted && (await send(line)) !== 0) exitCode = 1;
  });
  await continueInBackground(context.home, detached, jobs);
  return interrupt.aborted ? EXIT_INTERRUPTED : exitCode;
}

/** Repeats of one key share a lane too, so that the first of them is the one created. */
function laneOf(line: Line): unknown {
  if ("handoff" in line && !line.newSession) return line.handoff.envelope.receiver;
  return line.draft.idempotency_key ?? line.draft.request_id ?? line.line;
}
