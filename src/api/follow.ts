import type { Handoff } from "../ledger/handoff";
import { Waker } from "../process/waker";
import { isTerminalState } from "../protocol/transitions";
import { livenessOfHandoff } from "../transport/liveness";
import type { TraceOptions } from "./trace";

// Nobody drives a handoff in the moment when its caller prints the reply.
const ABANDONED_MS = 1500;

/** Passes on a handoff's events as they come, until it ends or nothing works on it. */
export async function follow(handoff: Handoff, { onEvents, signal }: TraceOptions): Promise<void> {
  const waker = new Waker(signal);
  try {
    for (let shown = 0, attendedAt = Date.now(); !signal?.aborted; await waker.wait([handoff.directory])) {
      handoff.refresh();
      if (handoff.events.length > shown && onEvents?.(handoff.events.slice(shown)) === false) return;
      shown = handoff.events.length;
      const { state } = handoff.record;
      // A queued handoff is followed until someone delivers it.
      if (state === "QUEUED" || livenessOfHandoff(handoff) !== "gone") attendedAt = Date.now();
      if (isTerminalState(state) || Date.now() - attendedAt > ABANDONED_MS) return;
    }
  } finally {
    waker.close();
  }
}
