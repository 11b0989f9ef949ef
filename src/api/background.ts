import { claimsIn } from "../ledger/claims";
import { Handoff } from "../ledger/handoff";
import { ignoreDamage, loadOrReport } from "../ledger/scan";
import { excerpt } from "../security/redact";
import { removeFile } from "../support/durable";
import type { Call } from "../transport/context";
import { loadContext } from "../transport/context";
import { drive } from "../transport/drive";
import { inLanes } from "../transport/lanes";
import { explainError } from "./explain";

const MAX_NOTE_CHARS = 1000;

/** Brings handoffs to rest with nobody listening, so an error goes into the handoff's own log. False if there was one. */
export async function driveInBackground(call: Call, keys: readonly string[], jobs: number): Promise<boolean> {
  // A log that cannot be read cannot be written either, and the next reader reports that damage.
  const handoffs = keys
    .map((key) => loadOrReport(call.home, key, ignoreDamage))
    .filter((one) => one instanceof Handoff);
  const context = loadContext(call);
  let failed = false;
  await inLanes(
    handoffs,
    ({ record }) => record.origin.receiver,
    jobs,
    async (handoff) => {
      try {
        await drive(await context, handoff);
        for (const { path } of claimsIn(handoff.directory, "relay")) removeFile(path);
      } catch (error) {
        failed = true;
        const { code, message } = await explainError(error, call);
        const note = excerpt(`${code}: ${message}`, MAX_NOTE_CHARS);
        // If even this fails, the handoff stays open, and the next --join or recover meets the same error.
        await handoff.update(() => ({ ev: "driver_failed", note })).catch(() => {});
      }
    },
  );
  return !failed;
}
