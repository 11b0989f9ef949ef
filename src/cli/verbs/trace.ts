import { Handoff } from "../../ledger/handoff";
import { lookUp, notFound } from "../../ledger/lookup";
import { VERSION } from "../../version";
import type { Invocation } from "../invocation";
import { openHome } from "../open-home";
import { traceView } from "../record-view";

export async function run(invocation: Invocation, flags: { follow?: boolean }, id: string): Promise<number> {
  const home = await openHome(invocation);
  const handoff = lookUp(home, id);
  if (!(handoff instanceof Handoff)) {
    const why = handoff
      ? `${handoff.request_id} ended ${handoff.state}, and its events have been purged`
      : await notFound(home, id);
    const result = {
      request_id: id.trim(),
      trace: home.check() && !handoff ? "NOT_OBSERVED" : "TRACE_ABSENT",
      why,
      purged: handoff?.purged,
    };
    await invocation.print(result, async () => (await import("../text/brief")).absentText(invocation, why));
    return 3;
  }
  handoff.verify();
  if (flags.follow || invocation.format === "jsonl") {
    const { streamEvents } = await import("../follow");
    const readerStayed = await streamEvents(invocation, handoff, flags.follow === true);
    if (!readerStayed || invocation.format === "jsonl") return 0;
  }
  await printTrace(invocation, handoff);
  return 0;
}

async function printTrace(invocation: Invocation, handoff: Handoff): Promise<void> {
  const { record, events, home } = handoff;
  if (invocation.format === "mermaid") {
    const [{ toMermaid }, { sessionNames }] = await Promise.all([
      import("../../trace/mermaid"),
      import("../../sessions/names"),
    ]);
    invocation.printRaw(toMermaid(record, sessionNames(home).long));
  } else if (invocation.format === "otlp") {
    invocation.printRaw(
      `${JSON.stringify((await import("../../trace/otlp")).toOtlp(record, events, VERSION, Date.now()))}\n`,
    );
  } else {
    const header = handoff.header();
    await invocation.print(traceView(handoff, header), async () =>
      (await import("../text/trace")).traceText(invocation, handoff, header),
    );
  }
}
