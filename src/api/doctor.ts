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
import { optionalFlag } from "../support/fields";
import type { Call } from "../transport/context";
import { loadContext } from "../transport/context";
import { notLive } from "../transport/intake/parties";
import { checkCredential } from "../transport/preflight";
import { VERSION } from "../version";
import type { Abortable } from "./options";
import { checkOptions } from "./options";
import type { Trial } from "./trial";

const MAX_DETAIL_CHARS = 300;

interface AdapterHealth extends Omit<Probe, "credentialDetail"> {
  live: boolean;
  credential_detail: string;
  limits: readonly string[];
  /** Set when the CLI is older than q2c's guarantees need. */
  upgrade?: string;
}

export interface Diagnosis {
  home: string;
  q2c: string;
  protocol_version: string;
  home_writable: boolean;
  config: { source: string; unknown_keys: string[] };
  ledger: { state: "ok" | "ABSENT" | "DAMAGED"; records: number; path: string };
  trace: { present: boolean; path: string };
  checked: { handoffs: number; events: number };
  problems: Problem[];
  adapters: Record<string, AdapterHealth>;
  /** The settings whose values look like credentials. */
  secret_scan: string[];
  payloads_suspected: string[];
  /** With `live`: how each installed agent did in a real handoff and a follow-up. */
  live?: Record<string, Trial>;
}

export type DoctorOptions = Abortable & { live?: boolean };

export async function doctor(call: Call, options: DoctorOptions = {}): Promise<Diagnosis> {
  checkOptions({ live: optionalFlag }, options);
  const context = await loadContext(call);
  const { home, source, unknownKeys } = context;
  const { all } = context.adapters;
  if (options.live && !context.config.live) throw notLive("each installed agent");
  const present = home.check();
  const runProbe: RunProbe = (argv) =>
    runHelper(argv, { cwd: call.cwd, env: agentEnvironment(all, call.env) }, { timeoutMs: probeTimeoutMs(call.env) });
  const adapters = await Promise.all(
    all.map(async (adapter) => [adapter.name, await examine(call, adapter, runProbe)] as const),
  );
  const { handoffs = 0, events = 0, suspected = [], problems = [] } = present ? auditLedger(home) : {};
  if (present && exists(home.path("sessions")) && exists(home.path("labels"))) problems.push(...auditSessions(home));
  const installed = adapters.flatMap(([name, { live, found }]) => (live && found ? name : []));
  const live = options.live ? await (await import("./trial")).tryAgents(call, installed, options.signal) : undefined;
  const health = problems.length > 0 ? "DAMAGED" : present ? "ok" : "ABSENT";
  return {
    home: home.root,
    q2c: VERSION,
    protocol_version: PROTOCOL_VERSION,
    home_writable: isWritable(present ? home.store : home.root),
    config: { source, unknown_keys: [...unknownKeys, ...context.adapters.unknownKeys] },
    ledger: { state: health, records: handoffs, path: home.store },
    trace: { present, path: home.path("handoffs") },
    checked: { handoffs, events },
    problems,
    adapters: Object.fromEntries(adapters),
    secret_scan: context.secretKeys().map((key) => `"${key}" in config.json holds what looks like a credential`),
    payloads_suspected: suspected,
    live,
  };
}

async function examine(call: Call, adapter: ConfiguredAdapter, runProbe: RunProbe): Promise<AdapterHealth> {
  const [{ credentialDetail, ...probe }, refusal] = await Promise.all([
    adapter.probe(runProbe),
    checkCredential(call, adapter),
  ]);
  const { oldestVersion = "" } = adapter;
  const isOld = probe.version !== "" && probe.version.localeCompare(oldestVersion, "en", { numeric: true }) < 0;
  const health = {
    upgrade: isOld ? `q2c's guarantees need version ${oldestVersion} or later; upgrade ${adapter.name}` : undefined,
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
