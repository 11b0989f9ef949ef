import type { Invocation } from "../invocation";
import { openContext } from "../open-home";

export async function run(invocation: Invocation): Promise<number> {
  const { all } = (await openContext(invocation)).adapters;
  const adapters = all.map((adapter) => ({
    name: adapter.name,
    live: adapter.live,
    terminal_evidence: adapter.terminalEvidence,
    // Every turn is launched detached and collected from files, and is stopped through its process group.
    split_send_receive: true,
    supports_cancel: true,
    enforces_read: adapter.enforcesRead,
    limits: adapter.limits,
    configured: Object.values(adapter.settings).some((value) => value !== undefined),
    verified: adapter.verified,
  }));
  await invocation.print({ adapters }, async () => (await import("../text/setup")).adaptersText(all));
  return 0;
}
