import { closeSync, openSync, writeFileSync } from "node:fs";
import { claimName } from "../ledger/claims";
import { identityOf } from "../process/identity";
import { startDetached } from "../process/launch";
import { usableDirectory } from "../process/run";
import { selfCommand } from "../process/self";
import { Q2cError } from "../protocol/errors";
import { FILE_MODE, removeFile, touchFile } from "../support/durable";
import type { Call } from "./context";

/** Hands handoffs to a q2c in the background, which exits when they have come to rest. */
export async function continueInBackground({ home, cwd, env }: Call, keys: readonly string[], jobs = 1): Promise<void> {
  if (keys.length === 0) return;
  // The list may be too long for argv.
  const path = home.path("staging", claimName("file", []));
  writeFileSync(path, keys.join("\n"), {
    mode: FILE_MODE,
  });
  const list = openSync(path, "r");
  removeFile(path);
  try {
    const { pid, ended } = await startDetached(
      selfCommand("driver", [home.root, String(jobs)]),
      [list, "ignore", "ignore"],
      { cwd: usableDirectory(cwd), env },
    );
    if (pid === undefined)
      throw new Q2cError("IO_ERROR", `cannot start q2c in the background: ${await ended}`, "q2c recover");
    // So that a handoff does not look abandoned before the new process has reached it.
    const name = claimName("relay", [], identityOf(pid));
    for (const key of keys) touchFile(home.path("handoffs", key, name));
  } finally {
    closeSync(list);
  }
}
