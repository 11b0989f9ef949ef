import type { Call } from "../../api/call";
import { inspectWithSnapshot, readReply } from "../../api/inspect";
import { usage } from "../../protocol/errors";
import type { Invocation } from "../invocation";

export async function run(
  invocation: Invocation,
  call: Call,
  flags: { reply?: boolean; unverified?: boolean },
  id?: string,
): Promise<number> {
  if (flags.unverified && !flags.reply) throw usage("--unverified goes with --reply");
  if (flags.reply) {
    invocation.printReply(await readReply(call, id, { unverified: flags.unverified }));
    return 0;
  }
  const found = await inspectWithSnapshot(call, id, {});
  await invocation.print(found.result, async () =>
    "snapshot" in found
      ? (await import("../text/inspect")).inspectText(invocation, call, found)
      : (await import("../text/brief")).absentText(invocation, found.result.why),
  );
  return found.result.record ? 0 : 1;
}
