import type { Handoff } from "../ledger/handoff";
import { Waker } from "../process/waker";
import { isTerminal } from "../protocol/transitions";
import type { TraceEvent } from "../trace/events";
import type { Invocation } from "./invocation";
import { STDOUT, write } from "./stdio";

/** Prints the events, in the formats that have a line for each, and with `follow` waits for more. False if the reader left. */
export async function streamEvents(invocation: Invocation, handoff: Handoff, follow: boolean): Promise<boolean> {
  const print = await printerFor(invocation, handoff);
  const waker = new Waker();
  try {
    for (let shown = 0; ; await waker.wait([handoff.directory])) {
      // Asked first, so that the last events of a driver that has just left are still shown.
      const abandoned = handoff.liveness() === "gone";
      handoff.refresh();
      if (!print(handoff.events.slice(shown))) return false;
      shown = handoff.events.length;
      const { record } = handoff;
      // A queued handoff is followed until someone delivers it.
      const atRest = isTerminal(record.state) || (abandoned && record.state !== "QUEUED");
      if (!follow || atRest) return true;
    }
  } finally {
    waker.close();
  }
}

async function printerFor(
  invocation: Invocation,
  handoff: Handoff,
): Promise<(events: readonly TraceEvent[]) => boolean> {
  if (invocation.format === "jsonl")
    return (events) => invocation.printRaw(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  if (invocation.format !== "text") return () => true;
  const { eventLine } = await import("./text/timeline");
  return (events) => write(STDOUT, events.map((event) => `${eventLine(handoff.record, event)}\n`).join(""));
}
