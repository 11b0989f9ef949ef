import type { ConfiguredAdapter } from "../adapters/registry";
import { isLocal, verifyArtifacts } from "../artifacts/verify";
import { probeTimeoutMs } from "../config/variables";
import type { Failure } from "../handoff/events";
import type { Handoff } from "../ledger/handoff";
import { runHelper } from "../process/run";
import { isDirectory } from "../support/durable";
import type { Env } from "../support/surroundings";
import type { Call } from "./context";

export function checkWorkspace(workspace: string): Failure | undefined {
  if (isDirectory(workspace)) return undefined;
  return {
    failure_class: "ADAPTER_UNAVAILABLE",
    reason_code: "WORKSPACE_MISSING",
    why: `the workspace ${workspace} no longer exists`,
  };
}

export function missingAdapter(name: string): Failure {
  const why = `its adapter "${name}" is no longer in config.json`;
  return { failure_class: "ADAPTER_UNAVAILABLE", reason_code: "UNKNOWN_ADAPTER", why };
}

export function divergence(drift: string): Failure {
  return {
    failure_class: "UNKNOWN",
    reason_code: "ARTIFACT_DIVERGED",
    why: `an artifact changed after it was enqueued: ${drift}`,
  };
}

/** What ends a check before its own timeout does. */
export interface CheckLimits {
  signal?: AbortSignal;
  until?: number;
}

export function helperLimits(
  env: Env,
  { signal, until = Number.POSITIVE_INFINITY }: CheckLimits,
): { timeoutMs: number; signal?: AbortSignal } {
  // A moment past the deadline, so that a check which it has cut short never looks like one that failed in time.
  return { signal, timeoutMs: Math.min(probeTimeoutMs(env), Math.max(0, until - Date.now()) + 10) };
}

/** Runs the configured probe, a shell command. Its output may hold a credential, so none of it is read. */
export async function checkCredential(
  { cwd, env }: Call,
  { name, settings }: ConfiguredAdapter,
  limits: CheckLimits = {},
): Promise<Failure | undefined> {
  if (!settings.cred_probe) return undefined;
  const probe = await runHelper(
    ["/bin/sh", "-c", `exec >/dev/null 2>&1\n${settings.cred_probe}`],
    { cwd, env: { ...env, KIND: name } },
    helperLimits(env, limits),
  );
  if (probe?.exitCode === 0) return undefined;
  const why = `the credential probe for ${name} ${probe?.exitCode ? `exited with status ${probe.exitCode}` : "timed out"}`;
  return { failure_class: "CREDENTIAL_UNAVAILABLE", reason_code: "CREDENTIAL_PROBE_FAILED", why };
}

/** What changed among the local artifacts since they were enqueued, else "". Asked until the receiver has run. */
export async function artifactDrift(caller: Call, handoff: Handoff): Promise<string> {
  const { record } = handoff;
  const hasRun = record.attempts.some(({ outcome }) => outcome?.ran !== "no");
  if (record.leg === "result" || (hasRun && record.manualRetries === 0)) return "";
  const local = handoff.header().artifact_refs.filter(isLocal);
  const changed = (await verifyArtifacts(local, { repo: "", workspace: "", caller })).filter(
    ({ state }) => state === "MISSING" || state === "DIVERGED",
  );
  return (
    changed
      .slice(0, 5)
      .map(({ ref, note }) => `${ref.ref} (${note})`)
      .join(", ") + (changed.length > 5 ? ` and ${changed.length - 5} more` : "")
  );
}
