import { listAdapters } from "../../api/adapters";
import type { Call } from "../../api/call";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call): Promise<number> {
  const result = await listAdapters(call);
  await invocation.print(result, async () => (await import("../text/setup")).adaptersText(result));
  return 0;
}
