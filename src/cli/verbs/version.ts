import { PROTOCOL_VERSION } from "../../protocol/enums";
import { printableLine } from "../../security/terminal";
import { VERSION } from "../../version";
import type { Invocation } from "../invocation";

export async function run(invocation: Invocation): Promise<number> {
  const home = invocation.root;
  await invocation.print(
    { q2c: VERSION, protocol_version: PROTOCOL_VERSION, home },
    () => `q2c ${VERSION} (protocol ${PROTOCOL_VERSION})\nHome: ${printableLine(home)}`,
  );
  return 0;
}
