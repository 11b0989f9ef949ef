import { claimsIn } from "../ledger/claims";
import { Handoff } from "../ledger/handoff";
import { ignoreDamage, loadOrReport } from "../ledger/scan";
import { excerpt } from "../security/redact";
import { removeFile } from "../support/durable";
import type { Call, Context } from "../transport/context";
import { loadContext } from "../transport/context";
import { drive } from "../transport/drive";
import { inLanes } from "../transport/lanes";
import { explainError } from "./explain";

const MAX_NOTE_CHARS = 1000;

/** Brings handoffs to rest with nobody listening, so an error goes into the handoff's own log. False if there was one. */
export async function driveInBackground(call: Call, keys: readonly string[], jobs: number): Promise<boolean> {
  // A log that cannot be read cannot be written either, and the next reader reports that damage.
  function* handoffs(): Generator<Handoff> {
    for (const key of keys) {
      const stored = loadOrReport(call.home, key, ignoreDamage);
      if (stored instanceof Handoff) yield stored;
    }
  }
  let context: Promise<Context> | undefined;
  let failed = false;
  const run = async (handoff: Handoff): Promise<void> => {
    try {
      context ??= loadContext(call);
      await drive(await context, handoff, { isRelay: true });
      for (const { path, isOwn, owner } of claimsIn(handoff.directory, "relay"))
        if (isOwn || owner() === "gone") removeFile(path);
    } catch (error) {
      failed = true;
      const { code, message } = await explainError(error, call);
      const note = excerpt(`${code}: ${message}`, MAX_NOTE_CHARS);
      // If even this fails, the handoff stays open, and the next --join or recover meets the same error.
      await handoff.update(() => ({ ev: "driver_failed", note })).catch(() => {});
    }
  };
  await inLanes(handoffs(), { jobs, run, laneOf: ({ record }) => record.origin.receiver });
  return !failed;
}
