import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Probe, RunProbe } from "../adapters/contract";
import { agentEnvironment } from "../adapters/environment";
import type { ConfiguredAdapter } from "../adapters/registry";
import { probeTimeoutMs } from "../config/variables";
import type { Problem } from "../ledger/audit";
import { auditLedger } from "../ledger/audit";
import { runHelper } from "../process/run";
import { PROTOCOL_VERSION } from "../protocol/enums";
import { excerpt } from "../security/redact";
import { auditSessions } from "../sessions/audit";
import { exists } from "../support/durable";
import { succeeds } from "../support/errno";
import type { Call } from "../transport/context";
import { loadContext } from "../transport/context";
import { checkCredential } from "../transport/preflight";
import { VERSION } from "../version";
import type { Abortable } from "./options";
import { checkOptions } from "./options";

const MAX_DETAIL_CHARS = 300;

interface AdapterHealth extends Omit<Probe, "credentialDetail"> {
  live: boolean;
  credential_detail: string;
  limits: readonly string[];
}

export interface Diagnosis {
  home: string;
  q2c: string;
  protocol_version: string;
  home_writable: boolean;
  config: { source: string; unknown_keys: string[] };
  ledger: "ok" | "ABSENT" | "DAMAGED";
  trace: "ok" | "ABSENT" | "DAMAGED";
  checked: { handoffs: number; events: number };
  problems: Problem[];
  adapters: Record<string, AdapterHealth>;
  secret_scan: { payloads_suspected: string[] };
}

export async function doctor(call: Call, options: Abortable = {}): Promise<Diagnosis> {
  checkOptions({}, options);
  const context = await loadContext(call);
  const { home, source, unknownKeys } = context;
  const { all } = context.adapters;
  const present = home.check();
  const runProbe: RunProbe = (argv) =>
    runHelper(argv, { cwd: call.cwd, env: agentEnvironment(all, call.env) }, { timeoutMs: probeTimeoutMs(call.env) });
  const adapters = await Promise.all(
    all.map(async (adapter) => [adapter.name, await examine(call, adapter, runProbe)] as const),
  );
  const { handoffs = 0, events = 0, suspected = [], problems = [] } = present ? auditLedger(home) : {};
  if (present && exists(home.path("sessions")) && exists(home.path("labels"))) problems.push(...auditSessions(home));
  const health = problems.length > 0 ? "DAMAGED" : present ? "ok" : "ABSENT";
  return {
    home: home.root,
    q2c: VERSION,
    protocol_version: PROTOCOL_VERSION,
    home_writable: isWritable(present ? home.store : home.root),
    config: { source, unknown_keys: [...unknownKeys, ...context.adapters.unknownKeys] },
    ledger: health,
    trace: health,
    checked: { handoffs, events },
    problems,
    adapters: Object.fromEntries(adapters),
    secret_scan: { payloads_suspected: suspected },
  };
}

async function examine(call: Call, adapter: ConfiguredAdapter, runProbe: RunProbe): Promise<AdapterHealth> {
  const [{ credentialDetail, ...probe }, refusal] = await Promise.all([
    adapter.probe(runProbe),
    checkCredential(call, adapter),
  ]);
  const health = {
    live: adapter.live,
    ...probe,
    credential_detail: excerpt(credentialDetail, MAX_DETAIL_CHARS),
    limits: adapter.limits,
  };
  if (!adapter.settings.cred_probe) return health;
  return {
    ...health,
    credential: refusal ? "UNAVAILABLE" : "READY",
    credential_detail: refusal?.why ?? "the credential probe passed",
  };
}

/** A home that does not exist yet is writable if it can be created. */
function isWritable(path: string): boolean {
  if (!existsSync(path)) return isWritable(dirname(path));
  return succeeds(["EACCES", "EPERM", "EROFS"], () => accessSync(path, constants.W_OK));
}
