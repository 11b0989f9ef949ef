import type { Handoff } from "../ledger/handoff";
import { Waker } from "../process/waker";
import { isTerminal } from "../protocol/transitions";
import type { TraceEvent } from "../trace/events";
import type { Invocation } from "./invocation";
import { STDOUT, write } from "./stdio";

// Nobody drives a handoff in the moment when its caller prints the reply.
const ABANDONED_MS = 1500;

/** Prints the events, in the formats that have a line for each, and with `follow` waits for more. False if the reader left. */
export async function streamEvents(invocation: Invocation, handoff: Handoff, follow: boolean): Promise<boolean> {
  const print = await printerFor(invocation, handoff);
  const waker = new Waker();
  try {
    for (let shown = 0, attendedAt = Date.now(); ; await waker.wait([handoff.directory])) {
      handoff.refresh();
      if (!print(handoff.events.slice(shown))) return false;
      shown = handoff.events.length;
      const { state } = handoff.record;
      // A queued handoff is followed until someone delivers it.
      if (state === "QUEUED" || handoff.liveness() !== "gone") attendedAt = Date.now();
      if (!follow || isTerminal(state) || Date.now() - attendedAt > ABANDONED_MS) return true;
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
