import type { Report } from "../api/report";
import type { WaitControls } from "../api/wait";
import { abortOnInterrupt, EXIT_INTERRUPTED } from "./interrupt";
import type { Invocation } from "./invocation";
import { ProgressDisplay } from "./progress";
import { STDERR, write } from "./stdio";

interface Foreground {
  waits: boolean;
  replyOnly?: boolean;
}

/** Runs a verb that ends in one report, with Ctrl-C, the progress line and the printing. Returns the exit code. */
export async function inForeground(
  invocation: Invocation,
  { waits, replyOnly }: Foreground,
  verb: (controls: WaitControls) => Promise<Report>,
): Promise<number> {
  const display = await ProgressDisplay.create(invocation);
  const deliver = (report: Report): Promise<boolean> => {
    display.end();
    return replyOnly ? printReplyOnly(invocation, report) : invocation.print(report, () => textOf(invocation, report));
  };
  const signal = abortOnInterrupt();
  try {
    const report = await verb({ signal, onAbort: "cancel", onProgress: display.update, deliver });
    if (isSuccess(report, waits)) return 0;
  } catch (error) {
    if (error !== signal.reason) throw error;
  } finally {
    display.end();
  }
  return signal.aborted ? EXIT_INTERRUPTED : 1;
}

export function isSuccess({ state, pump }: Report, waited: boolean): boolean {
  return state === "ACKED" || (!waited && pump.status === "in_flight");
}

async function printReplyOnly(invocation: Invocation, { reply, ...report }: Report): Promise<boolean> {
  if (report.state !== "ACKED" || report.warning || report.purged)
    write(STDERR, `${invocation.format === "text" ? await textOf(invocation, report) : JSON.stringify(report)}\n`);
  return reply === undefined || invocation.printReply(reply);
}

async function textOf(invocation: Invocation, report: Report): Promise<string> {
  return (await import("./text/report")).reportText(invocation, report);
}
