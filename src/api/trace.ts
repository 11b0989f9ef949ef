import type { TraceEvent } from "../handoff/events";
import { Handoff } from "../ledger/handoff";
import { Q2cError, usage } from "../protocol/errors";
import { optionalFlag } from "../support/fields";
import type { Snapshot } from "../trace/snapshot";
import type { TraceView } from "../trace/views";
import { traceView } from "../trace/views";
import type { Call } from "../transport/context";
import { VERSION } from "../version";
import type { Abortable } from "./options";
import { callback, checkOptions } from "./options";
import { findToShow, takeSnapshot } from "./snapshot";

export type ExportFormat = "mermaid" | "otlp";

export interface TraceOptions extends Abortable {
  /** Wait until the handoff ends, nothing works on it, or the signal aborts. */
  follow?: boolean;
  /** Gets the raw events, and with `follow` each new one. Returning false ends the wait. */
  onEvents?(events: readonly TraceEvent[]): unknown;
}

/** No handoff has this id, or it has been purged. */
export type AbsentTrace = Partial<Record<Exclude<keyof TraceView, "request_id" | "why">, undefined>> & {
  request_id: string;
  trace: "NOT_OBSERVED" | "TRACE_ABSENT";
  why: string;
  purged?: true;
};

export async function trace(call: Call, id?: string, options: TraceOptions = {}): Promise<TraceView | AbsentTrace> {
  const found = await traceSnapshot(call, id, options);
  return "record" in found ? traceView(found) : found;
}

export async function exportTrace(
  call: Call,
  id: string,
  format: ExportFormat,
  options: Abortable = {},
): Promise<string> {
  if (format !== "mermaid" && format !== "otlp") throw usage(`no export format "${format}"; use mermaid or otlp`);
  const found = await traceSnapshot(call, id, options);
  if ("record" in found) return exportSnapshot(call, found, format);
  throw new Q2cError("NO_SUCH_REQUEST", found.why, "q2c list");
}

export async function traceSnapshot(
  call: Call,
  id: string | undefined,
  options: TraceOptions,
): Promise<Snapshot | AbsentTrace> {
  checkOptions({ follow: optionalFlag, onEvents: callback }, options);
  const handoff = await findToShow(call, id);
  if (!(handoff instanceof Handoff)) {
    const { request_id, why, tombstone } = handoff;
    return {
      request_id,
      trace: call.home.check() && !tombstone ? "NOT_OBSERVED" : "TRACE_ABSENT",
      why,
      purged: tombstone?.purged,
    };
  }
  handoff.verify();
  if (options.follow) await (await import("./follow")).follow(handoff, options);
  else options.onEvents?.(handoff.events);
  return takeSnapshot(handoff);
}

export async function exportSnapshot(call: Call, { record, events }: Snapshot, format: ExportFormat): Promise<string> {
  if (format === "otlp")
    return `${JSON.stringify((await import("../trace/otlp")).toOtlp(record, events, VERSION, Date.now()))}\n`;
  const [{ toMermaid }, { openDirectory }] = await Promise.all([import("../trace/mermaid"), import("./directory")]);
  return toMermaid(record, openDirectory(call).long);
}
