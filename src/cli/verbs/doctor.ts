import type { Call } from "../../api/call";
import { doctor } from "../../api/doctor";
import { abortOnInterrupt, EXIT_INTERRUPTED } from "../interrupt";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call, { live }: { live?: boolean }): Promise<number> {
  const signal = live ? abortOnInterrupt() : undefined;
  const diagnosis = await doctor(call, { live, signal });
  await invocation.print(diagnosis, async () => (await import("../text/setup")).doctorText(diagnosis));
  if (diagnosis.problems.length > 0) return 3;
  if (diagnosis.secret_scan.length > 0) return 2;
  const trials = Object.values(diagnosis.live ?? {});
  return signal?.aborted ? EXIT_INTERRUPTED : live && (trials.length === 0 || !trials.every(({ ok }) => ok)) ? 1 : 0;
}
