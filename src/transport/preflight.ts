import type { ConfiguredAdapter } from "../adapters/registry";
import { isLocal, verifyArtifacts } from "../artifacts/verify";
import { probeTimeoutMs } from "../config/variables";
import type { Failure } from "../handoff/events";
import type { Handoff } from "../ledger/handoff";
import { runHelper } from "../process/run";
import { isDirectory } from "../support/durable";
import type { Call } from "./context";

export function checkWorkspace(workspace: string): Failure | undefined {
  if (isDirectory(workspace)) return undefined;
  return {
    failure_class: "ADAPTER_UNAVAILABLE",
    reason_code: "WORKSPACE_MISSING",
    why: `the workspace ${workspace} no longer exists`,
  };
}

/** Runs the configured probe, a shell command. Its output may hold a credential, so none of it is read. */
export async function checkCredential(call: Call, { name, settings }: ConfiguredAdapter): Promise<Failure | undefined> {
  if (!settings.cred_probe) return undefined;
  const probe = await runHelper(["/bin/sh", "-c", `exec >/dev/null 2>&1\n${settings.cred_probe}`], call, {
    timeoutMs: probeTimeoutMs(call.env),
  });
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
      .map(({ ref, note }) => `${ref} (${note})`)
      .join(", ") + (changed.length > 5 ? ` and ${changed.length - 5} more` : "")
  );
}
