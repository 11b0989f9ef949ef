import type { Call } from "../../api/call";
import type { CreateSessionOptions } from "../../api/sessions";
import { addSession } from "../../api/sessions";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation, call: Call, flags: CreateSessionOptions): Promise<number> {
  const result = await addSession(call, flags);
  await invocation.print(result, async () => (await import("../text/brief")).sessionCreatedText(invocation, result));
  return 0;
}
