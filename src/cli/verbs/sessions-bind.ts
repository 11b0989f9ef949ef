import type { Call } from "../../api/call";
import { openDirectory } from "../../api/directory";
import type { BindOptions } from "../../api/sessions";
import { bindSession } from "../../api/sessions";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call, flags: BindOptions): Promise<number> {
  const result = await bindSession(call, flags);
  await invocation.print(result, async () =>
    (await import("../text/brief")).sessionBoundText(openDirectory(call), result),
  );
  return 0;
}
