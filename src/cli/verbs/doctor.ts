import type { Call } from "../../api/call";
import { doctor } from "../../api/doctor";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call): Promise<number> {
  const diagnosis = await doctor(call);
  await invocation.print(diagnosis, async () => (await import("../text/setup")).doctorText(diagnosis));
  return diagnosis.problems.length > 0 ? 3 : 0;
}
