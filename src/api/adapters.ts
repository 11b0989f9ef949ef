import type { Call } from "../transport/context";
import { loadContext } from "../transport/context";
import type { Abortable } from "./options";
import { checkOptions } from "./options";

export interface AdapterList {
  adapters: {
    name: string;
    live: boolean;
    terminal_evidence: boolean;
    split_send_receive: boolean;
    supports_cancel: boolean;
    enforces_read: boolean;
    limits: readonly string[];
    configured: boolean;
    verified: string;
  }[];
}

export async function listAdapters(call: Call, options: Abortable = {}): Promise<AdapterList> {
  checkOptions({}, options);
  const adapters = (await loadContext(call)).adapters.all.map((adapter) => ({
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
  return { adapters };
}
