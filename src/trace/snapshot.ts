import type { TraceEvent } from "../handoff/events";
import type { HandoffRecord } from "../handoff/record";
import type { Liveness } from "../handoff/turn";
import type { Envelope } from "../protocol/envelope";

/** One handoff at one moment, as plain data. Every view is made from this. */
export interface Snapshot {
  record: HandoffRecord;
  events: readonly TraceEvent[];
  /** The envelope, with an empty payload. */
  header: Envelope;
  directory: string;
  /** Whether anything is at work on it; `undefined` once it is terminal. */
  liveness: Liveness | undefined;
}

export function childrenOf({ events }: Snapshot): string[] {
  return events.flatMap((event) => event.child_request_id ?? []);
}
