import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { claimName, claimsIn } from "../ledger/claims";
import { FILE_MODE, removeFile, touchFile } from "../ledger/durable";
import { Handoff, loadByKey } from "../ledger/handoff";
import { Home } from "../ledger/home";
import { identityOf } from "../process/identity";
import { startDetached } from "../process/launch";
import { selfCommand } from "../process/self";
import { Q2cError } from "../protocol/errors";
import { loadContext } from "./context";
import { drive } from "./drive";
import { inLanes } from "./many";

/** Hands handoffs to a q2c in the background, which exits when they have come to rest. */
export async function continueInBackground(home: Home, handoffs: readonly Handoff[], jobs = 1): Promise<void> {
  if (handoffs.length === 0) return;
  // The list may be too long for argv.
  const path = home.path("staging", claimName("file", []));
  writeFileSync(path, handoffs.map(({ key, record }) => `${key} ${record.origin.receiver}`).join("\n"), {
    mode: FILE_MODE,
  });
  const list = openSync(path, "r");
  removeFile(path);
  try {
    const { pid, ended } = await startDetached(
      selfCommand("driver", [home.root, String(jobs)]),
      [list, "ignore", "ignore"],
      { env: process.env },
    );
    if (pid === undefined)
      throw new Q2cError("IO_ERROR", `cannot start q2c in the background: ${await ended}`, "q2c recover");
    // So that a handoff does not look abandoned before the new process has reached it.
    const name = claimName("relay", [], identityOf(pid));
    for (const handoff of handoffs) touchFile(handoff.path(name));
  } finally {
    closeSync(list);
  }
}

export async function runBackgroundDriver([root = "", jobs]: string[]): Promise<void> {
  const home = new Home(root);
  const context = await loadContext(home);
  const lines = readFileSync(0, "utf8")
    .split("\n")
    .map((line) => line.split(" "));
  await inLanes(
    lines,
    ([, receiver]) => receiver,
    Number(jobs),
    async ([key = ""]) => {
      try {
        const handoff = loadByKey(home, key);
        if (!(handoff instanceof Handoff)) return;
        await drive(context, handoff);
        for (const { path } of claimsIn(handoff.directory, "relay")) removeFile(path);
      } catch {
        // Nobody is listening. The handoff stays open, and the next --join or recover meets the same error and reports it.
        process.exitCode = 1;
      }
    },
  );
}
