import { Q2cError } from "../protocol/errors";
import { errnoOf } from "../support/errno";
import type { Home } from "./home";

const STALE_MS = 2000;

/**
 * Keeps two jobs that rewrite the index from undoing each other. No handoff's safety rests on it, which is why a lock
 * lost to a slow disk is not worth failing for.
 */
export async function withMaintenanceLock<T>(home: Home, job: () => Promise<T>): Promise<T> {
  const [{ default: lockfile }, { default: exitHooks }] = await Promise.all([
    import("proper-lockfile"),
    import("signal-exit"),
  ]);
  // Loading proper-lockfile hooks every signal, in a process that may be a library user's. A lock left behind goes stale.
  exitHooks.unload();
  const release = await lockfile
    .lock(home.path("index"), {
      realpath: false,
      stale: STALE_MS,
      retries: { retries: 1200, factor: 1, minTimeout: 100 },
      onCompromised: () => {},
    })
    .catch((error: unknown) => {
      if (errnoOf(error) !== "ELOCKED") throw error;
      throw new Q2cError("HOME_BUSY", "another q2c is rewriting the index; try again when it has finished");
    });
  try {
    return await job();
  } finally {
    await release().catch(() => {});
  }
}
