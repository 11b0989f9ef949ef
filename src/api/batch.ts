import * as z from "zod/mini";
import type { Handoff } from "../ledger/handoff";
import { text } from "../support/fields";
import { continueInBackground } from "../transport/background";
import type { Call } from "../transport/context";
import { loadContext } from "../transport/context";
import { enqueue } from "../transport/intake/enqueue";
import { Preparer } from "../transport/intake/prepare";
import { DEFAULT_JOBS, inLanes } from "../transport/lanes";
import type { Line } from "./batch-file";
import { BATCH_INPUT, prepareBatch } from "./batch-file";
import type { Piped } from "./input";
import { readText } from "./input";
import type { OptionsOf } from "./options";
import { callback, checkOptions, count, timeoutMsOf } from "./options";
import type { Report } from "./report";
import { RECEIVING, WAITING, waits } from "./send";
import type { WaitControls } from "./wait";
import { reportWithoutWaiting, WAIT_CONTROLS, waitForReply } from "./wait";

const BATCH = {
  /** A file of JSON Lines, or else the same objects in an array. */
  batch: z.union([text, z.array(z.record(text, z.unknown()))], "must be a file's name or an array of objects"),
  jobs: count,
  ...RECEIVING,
  ...WAITING,
};

export type BatchReport = Report & { line: number };

export type BatchOptions = OptionsOf<typeof BATCH> &
  Piped &
  Omit<WaitControls, "deliver"> & {
    /** As for `send`, and called for each line when it comes to rest. */
    deliver?(report: BatchReport): unknown;
  };

export async function collectBatch(call: Call, options: BatchOptions): Promise<BatchReport[]> {
  const reports: BatchReport[] = [];
  await sendBatch(call, options, (report) => reports.push(report));
  return reports.sort((a, b) => a.line - b.line);
}

/** Calls `onDone` as each handoff comes to rest. Handoffs to one session go in the order of the lines. */
export async function sendBatch(
  call: Call,
  options: BatchOptions,
  onDone: (report: BatchReport) => void,
): Promise<void> {
  checkOptions({ ...BATCH, ...WAIT_CONTROLS, stdin: callback }, options);
  const { batch, jobs = DEFAULT_JOBS, model, access, signal } = options;
  const context = await loadContext(call);
  const timeoutMs = timeoutMsOf(context, options.timeout);
  const preparer = new Preparer(context, { model, access, waits: waits(options) });
  const lines = await (typeof batch === "string"
    ? prepareBatch(batch, await readText(call, batch, BATCH_INPUT, options), preparer)
    : prepareBatch("the batch", batch.map((line) => JSON.stringify(line)).join("\n"), preparer));
  const detached: Handoff[] = [];

  const sendLine = async (prepared: Line): Promise<Report> => {
    const deliver = (report: Report): unknown => options.deliver?.({ ...report, line: prepared.line });
    const taken = await enqueue(context, prepared);
    if (waits(options)) return waitForReply(context, taken, { ...options, timeoutMs, deliver });
    const { report, inFlight } = reportWithoutWaiting(context, taken);
    if (options.detach) detached.push(...inFlight);
    await deliver(report);
    return report;
  };

  await context.home.ensure();
  await inLanes(lines, laneOf, jobs, async (prepared) => {
    if (!signal?.aborted) onDone({ ...(await sendLine(prepared)), line: prepared.line });
  });
  await continueInBackground(context, detached, jobs);
}

/** Repeats of one key share a lane too, so that the first of them is the one created. */
function laneOf(line: Line): unknown {
  if ("handoff" in line && !line.newSession) return line.handoff.envelope.receiver;
  return line.draft.idempotency_key ?? line.draft.request_id ?? line.line;
}
