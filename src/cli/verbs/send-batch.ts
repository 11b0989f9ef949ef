import type { BatchOptions, BatchReport } from "../../api/batch";
import { sendBatch } from "../../api/batch";
import type { Call } from "../../api/call";
import { waits } from "../../api/send";
import { isSuccess } from "../foreground";
import { abortOnInterrupt, EXIT_INTERRUPTED } from "../interrupt";
import type { Invocation } from "../invocation";
import { widenSyncPool } from "../sync-pool";

/** Prints one line for each handoff, as it comes to rest. */
export async function runBatch(invocation: Invocation, call: Call, options: BatchOptions): Promise<number> {
  widenSyncPool();
  const signal = abortOnInterrupt();
  const deliver = (report: BatchReport): Promise<boolean> =>
    invocation.print(report, async () => (await import("../text/report")).batchLineText(invocation, report));
  let exitCode = 0;
  try {
    await sendBatch(call, { ...options, signal, onAbort: "cancel", deliver }, (report) => {
      if (!isSuccess(report, waits(options))) exitCode = 1;
    });
  } catch (error) {
    if (error !== signal.reason) throw error;
  }
  return signal.aborted ? EXIT_INTERRUPTED : exitCode;
}
