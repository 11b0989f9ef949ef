import pLimit from "p-limit";
import type { BatchOptions } from "../../api/batch";
import type { Call } from "../../api/call";
import type { FanOutOptions } from "../../api/fan-out";
import type { BatchReport, Many, ManyControls } from "../../api/many";
import type { SendExtras } from "../../api/send";
import { waits } from "../../api/send-options";
import { printableLine } from "../../security/terminal";
import type { Foreground } from "../foreground";
import { isSuccess, printReplyOnly } from "../foreground";
import { drainThenAbort, EXIT_INTERRUPTED } from "../interrupt";
import type { Invocation } from "../invocation";
import { widenSyncPool } from "../sync-pool";

type Start = (controls: ManyControls, onDone: Many["onDone"]) => Promise<void>;

export function runBatch(invocation: Invocation, call: Call, options: BatchOptions): Promise<number> {
  widenSyncPool();
  const print = (report: BatchReport): Promise<boolean> =>
    invocation.print(report, async () => (await import("../text/report")).batchLineText(invocation, report));
  return runMany(invocation, { waits: waits(options) }, print, async (controls, onDone) =>
    (await import("../../api/batch")).sendBatch(call, { ...options, ...controls }, onDone),
  );
}

export function runFanOut(
  invocation: Invocation,
  call: Call,
  options: FanOutOptions,
  foreground: Foreground,
  extras: SendExtras,
): Promise<number> {
  const print = async (report: BatchReport): Promise<boolean> => {
    const heading = `== ${printableLine(report.to)}`;
    if (foreground.replyOnly) return invocation.printRaw(`${heading}\n`) && printReplyOnly(invocation, report);
    return invocation.print(
      report,
      async () => `${heading}\n${(await import("../text/report")).reportText(invocation, call, report)}\n`,
    );
  };
  // One at a time, so that no answer comes under another's heading.
  const inTurn = pLimit(1);
  return runMany(
    invocation,
    foreground,
    (report) => inTurn(print, report),
    async (controls, onDone) =>
      (await import("../../api/fan-out")).fanOut(call, { ...options, ...controls }, onDone, extras),
  );
}

/** Prints each handoff as it comes to rest. */
async function runMany(
  invocation: Invocation,
  foreground: Foreground,
  deliver: ManyControls["deliver"],
  start: Start,
): Promise<number> {
  const { drain, signal } = drainThenAbort(() =>
    invocation.remark(
      "draining",
      "Starting nothing new, and letting the running turns finish. Ctrl-C again cancels them.",
    ),
  );
  let exitCode = 0;
  try {
    await start({ signal, drain, onAbort: "cancel", deliver }, (report) => {
      if (!isSuccess(report, foreground)) exitCode = 1;
    });
  } catch (error) {
    if (error !== drain.reason) throw error;
  }
  return drain.aborted ? EXIT_INTERRUPTED : exitCode;
}
