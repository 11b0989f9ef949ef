import type { Call } from "../../api/call";
import type { TraceOptions } from "../../api/trace";
import { exportSnapshot, traceSnapshot } from "../../api/trace";
import type { TraceEvent } from "../../handoff/events";
import { traceView } from "../../trace/views";
import type { Invocation } from "../invocation";
import { STDOUT, write } from "../stdio";

export async function run(
  invocation: Invocation,
  call: Call,
  { follow }: { follow?: boolean },
  id?: string,
): Promise<number> {
  const { format } = invocation;
  const found = await traceSnapshot(call, id, { follow, onEvents: await eventPrinter(invocation, follow) });
  if (!("record" in found)) {
    await invocation.print(found, async () => (await import("../text/brief")).absentText(invocation, found.why));
    return 3;
  }
  if (format === "mermaid" || format === "otlp") invocation.printRaw(await exportSnapshot(call, found, format));
  else if (format !== "jsonl")
    await invocation.print(traceView(found), async () =>
      (await import("../text/trace")).traceText(invocation, call, found),
    );
  return 0;
}

/** For the forms that have a line for each event. */
async function eventPrinter(invocation: Invocation, follow: boolean | undefined): Promise<TraceOptions["onEvents"]> {
  if (invocation.format === "jsonl")
    return (events) => invocation.printRaw(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  if (invocation.format !== "text" || !follow) return undefined;
  const { eventLine } = await import("../text/timeline");
  let first: TraceEvent | undefined;
  return (events) => {
    first ??= events[0];
    return write(STDOUT, events.map((event) => `${eventLine(first ?? event, event)}\n`).join(""));
  };
}
