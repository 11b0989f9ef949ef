import type { Call } from "../api/call";
import type { Report } from "../api/report";
import type { WaitControls } from "../api/wait";
import { abortOnInterrupt, EXIT_INTERRUPTED } from "./interrupt";
import type { Invocation } from "./invocation";
import { ProgressDisplay } from "./progress";
import { STDERR, write } from "./stdio";

export interface Foreground {
  waits: boolean;
  replyOnly?: boolean;
}

/** Runs a verb that ends in one report, with Ctrl-C, the progress line and the printing. Returns the exit code. */
export async function inForeground(
  invocation: Invocation,
  call: Call,
  foreground: Foreground,
  verb: (controls: WaitControls) => Promise<Report>,
): Promise<number> {
  const display = await ProgressDisplay.create(invocation);
  const deliver = (report: Report): Promise<boolean> => {
    display.end();
    if (foreground.replyOnly) return printReplyOnly(invocation, report);
    return invocation.print(report, async () => (await import("./text/report")).reportText(invocation, call, report));
  };
  const signal = abortOnInterrupt();
  try {
    const report = await verb({ signal, onAbort: "cancel", onProgress: display.update, deliver });
    if (isSuccess(report, foreground)) return 0;
  } catch (error) {
    if (error !== signal.reason) throw error;
  } finally {
    display.end();
  }
  return signal.aborted ? EXIT_INTERRUPTED : 1;
}

export function isSuccess({ state, pump, purged }: Report, { waits, replyOnly }: Foreground): boolean {
  return (state === "ACKED" && !(purged && replyOnly)) || (!waits && pump.status === "in_flight");
}

/** All but the reply goes to stderr, if there is anything to say. */
export async function printReplyOnly(
  invocation: Invocation,
  { reply, data: _data, ...report }: Report,
): Promise<boolean> {
  if (report.purged) report.why = `${report.request_id} has been purged, and its reply with it`;
  if (report.state !== "ACKED" || report.warning || report.purged || report.status === "duplicate_suppressed") {
    const said =
      invocation.format === "text"
        ? (await import("./text/report")).standingText(invocation, report)
        : JSON.stringify(report);
    write(STDERR, `${said}\n`);
  }
  return reply === undefined || invocation.printReply(reply);
}
