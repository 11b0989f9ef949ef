import type { Problem } from "../ledger/audit";
import type { Home } from "../ledger/home";
import { reportingDamage, storedKeys } from "../ledger/scan";
import { exists } from "../support/durable";
import { Session } from "./session";
import { allSessions, labelPath, sessionPath } from "./store";

/** Reads every session and its label. It writes nothing. */
export function auditSessions(home: Home): Problem[] {
  const problems: Problem[] = [];
  const lose = 'restore it from a backup, or move it out of the home and make another with "q2c sessions create"';
  for (const { id, profile, label } of allSessions(home, (error) =>
    problems.push({ problem: error.message, mend: lose }),
  )) {
    const path = labelPath(home, profile);
    if (label && !exists(path))
      problems.push({ problem: `the label of ${id} is missing`, mend: `copy ${sessionPath(home, id)} to ${path}` });
  }
  for (const label of storedKeys(home.path("labels"))) {
    for (const name of storedKeys(home.path("labels", label))) {
      reportingDamage(
        (error) => problems.push({ problem: error.message, mend: lose }),
        () => new Session(home, home.path("labels", label, name)),
      );
    }
  }
  return problems;
}
