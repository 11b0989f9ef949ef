import type { Call } from "../../api/call";
import type { RemoveOptions } from "../../api/sessions";
import { removeSession } from "../../api/sessions";
import { usage } from "../../protocol/errors";
import type { Invocation } from "../invocation";

export async function run(
  invocation: Invocation,
  call: Call,
  flags: Partial<RemoveOptions>,
  operand?: string,
): Promise<number> {
  const session = operand ?? flags.session;
  if (session === undefined || (operand !== undefined && flags.session !== undefined))
    throw usage("name one session to remove");
  const result = await removeSession(call, { session });
  await invocation.print(result, async () => (await import("../text/brief")).sessionRemovedText(result));
  return 0;
}
