import { builtInAdapters } from "../adapters/registry";
import { findProgram } from "../process/find";
import type { Env, Surroundings } from "../support/surroundings";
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

/** The real agents whose programs are there. Nothing is run. */
export async function installedAgents(call: Call): Promise<string[]> {
  const { adapters } = await loadContext(call);
  return adapters.all
    .filter(({ live, program }) => live && program && findProgram(program(), call))
    .map(({ name }) => name);
}

/** The variables by which an MCP host would have named its session in a shell, from a tool call's `_meta`. */
export function sessionVariablesOf(caller: Surroundings, meta: Readonly<Record<string, unknown>>): Env {
  const named = builtInAdapters(caller).flatMap(({ host, sessionVariable }) => {
    const id = host?.mcpSessionKey && meta[host.mcpSessionKey];
    return sessionVariable && typeof id === "string" ? [[sessionVariable, id]] : [];
  });
  return Object.fromEntries(named);
}
