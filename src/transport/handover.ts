// Giving a reply to its caller and recording that are two steps. A cancel between them would contradict what was printed.

import { setTimeout as sleep } from "node:timers/promises";
import { announce, claimsIn, isActing, living } from "../ledger/claims";
import type { Handoff } from "../ledger/handoff";
import { Q2cError } from "../protocol/errors";
import { removeFile } from "../support/durable";

const POLL_MS = 20;
const CANCEL_PATIENCE_MS = 10_000;

/** Runs `job` while no cancel can be recorded. */
export async function whileHandingOver<T>(handoff: Handoff, job: () => Promise<T>): Promise<T> {
  for (;;) {
    const claim = announce(handoff.directory, "handover");
    try {
      // Each side announces itself and then looks, and this one gives way.
      if (!claimsIn(handoff.directory, "cancel").some(isActing)) {
        handoff.refresh();
        return await job();
      }
    } finally {
      removeFile(claim);
    }
    await sleep(POLL_MS);
  }
}

/** Runs `job` while no reply is being handed over. */
export async function betweenHandovers<T>(handoff: Handoff, job: () => Promise<T>): Promise<T> {
  const claim = announce(handoff.directory, "cancel");
  try {
    for (
      const until = Date.now() + CANCEL_PATIENCE_MS;
      living(claimsIn(handoff.directory, "handover")).length > 0;
      await sleep(POLL_MS)
    ) {
      if (Date.now() > until)
        throw new Q2cError(
          "HOME_BUSY",
          `the reply to ${handoff.id} is being printed, and its reader is slow; nothing was cancelled`,
          `q2c trace ${handoff.id}`,
        );
    }
    return await job();
  } finally {
    removeFile(claim);
  }
}
