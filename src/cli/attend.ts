import { Handoff, type Tombstone } from "../ledger/handoff";
import { parseDuration } from "../protocol/time";
import { isTerminal } from "../protocol/transitions";
import { Caller } from "../sessions/caller";
import type { Session } from "../sessions/session";
import { mustLoadSession } from "../sessions/store";
import { awaitsCaller } from "../trace/record";
import type { Context } from "../transport/context";
import { type DriveOptions, drive, type Stop } from "../transport/drive";
import { hasLiveDriver } from "../transport/driver-claim";
import { acknowledgeForCaller, cancel } from "../transport/finish";
import { EXIT_INTERRUPTED, type Interrupt } from "./interrupt";
import type { Invocation } from "./invocation";
import { Progress } from "./progress";
import { exitCodeOf, type Report, reportOf, type SendStatus } from "./report";
import { STDERR, write } from "./stdio";

export interface Attendance {
  status: SendStatus;
  timeoutMs: number;
  interrupt: Interrupt;
  replyOnly?: boolean;
  retry?: boolean;
  note?: string;
}

export function timeoutOf({ config }: Context, typed: string | undefined): number {
  return typed === undefined ? 1000 * config.receive_timeout_s : parseDuration("--timeout", typed);
}

/** Waits in the foreground for one handoff, prints how it stands, and returns the exit code. */
export async function attend(
  invocation: Invocation,
  context: Context,
  stored: Handoff | Tombstone,
  attendance: Attendance,
): Promise<number> {
  const { status, timeoutMs, interrupt, retry, note, replyOnly } = attendance;
  let stop: Stop | undefined;
  if (stored instanceof Handoff) {
    const progress = await Progress.start(invocation, stored);
    const options = { deadline: Date.now() + timeoutMs, retry, onWait: progress.update };
    stop = await waitFor(context, stored, status, interrupt, options).finally(() => progress.end());
    if (outlastedWait(stored, stop, interrupt))
      await (await import("../transport/background")).continueInBackground(context.home, [stored]);
  }
  const report = { ...reportOf(context, status, stored, stop), note };
  const print = (): Promise<boolean> =>
    replyOnly ? printReplyOnly(invocation, report) : printReport(invocation, report);
  const exitCode = await handOver(stored, report, print);
  return interrupt.aborted && exitCode !== 0 ? EXIT_INTERRUPTED : exitCode;
}

/** Drives a handoff for a caller that waits. Ctrl-C cancels it only if this call created it. */
export async function waitFor(
  context: Context,
  handoff: Handoff,
  status: SendStatus,
  interrupt: Interrupt,
  options: DriveOptions,
): Promise<Stop> {
  const caller = new Caller(context.home, context.adapters.all);
  const endWait = caller.isAgent ? caller.beginWait(sessionsAhead(context, handoff, options)) : undefined;
  const stop = await drive(context, handoff, { ...options, signal: interrupt }).finally(endWait);
  if (interrupt.aborted && status === "created") await cancel(context, handoff, "interrupted by Ctrl-C");
  return stop;
}

/** The wait ran out, and nobody else will carry the handoff on. */
export function outlastedWait(handoff: Handoff, stop: Stop, interrupt: Interrupt): boolean {
  return stop.at === "waiting" && !interrupt.aborted && !hasLiveDriver(handoff);
}

/** Prints a waited-for report. A caller's acknowledgement is recorded only once its reply has been written. */
export async function handOver(
  stored: Handoff | Tombstone,
  report: Report,
  print: () => Promise<boolean> | boolean,
): Promise<number> {
  const written = await print();
  if (!(stored instanceof Handoff) || !awaitsCaller(stored.record)) return exitCodeOf(report, true);
  if (written) await acknowledgeForCaller(stored);
  return stored.record.state === "ACKED" ? 0 : 1;
}

export function printReport(invocation: Invocation, report: Report): Promise<boolean> {
  return invocation.print(report, async () => (await import("./text/report")).reportText(invocation, report));
}

async function printReplyOnly(invocation: Invocation, { reply, ...report }: Report): Promise<boolean> {
  if (report.state !== "ACKED" || report.warning || report.purged) {
    write(
      STDERR,
      `${invocation.format === "text" ? (await import("./text/report")).reportText(invocation, report) : JSON.stringify(report)}\n`,
    );
  }
  return reply === undefined || invocation.printReply(reply);
}

/** The sessions whose turns the handoff still needs. */
function sessionsAhead({ home }: Context, { record }: Handoff, { retry }: DriveOptions): Session[] {
  if (isTerminal(record.state) || (record.state === "DELIVERY_FAILED" && !retry)) return [];
  const { receiver, sender, ack_by } = record.origin;
  return [...(record.reply ? [] : [receiver]), ...(ack_by === "agent" ? [sender] : [])].map((id) =>
    mustLoadSession(home, id),
  );
}
