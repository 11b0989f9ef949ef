import type { Call } from "../../api/call";
import type { CancelOptions } from "../../api/cancel";
import { cancel } from "../../api/cancel";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call, flags: CancelOptions, id = ""): Promise<number> {
  const result = await cancel(call, id, flags);
  await invocation.print(result, async () => (await import("../text/brief")).cancelText(invocation, result));
  return result.status === "cancelled" ? 0 : 1;
}
