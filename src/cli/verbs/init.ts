import type { Call } from "../../api/call";
import type { InitOptions } from "../../api/init";
import { init } from "../../api/init";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call, flags: InitOptions): Promise<number> {
  const result = await init(call, flags);
  await invocation.print(result, async () => (await import("../text/brief")).initText(invocation, result));
  return 0;
}
