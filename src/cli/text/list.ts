import { Handoff } from "../../ledger/handoff";
import type { Home } from "../../ledger/home";
import type { Row } from "../../ledger/index-file";
import { loadOrReport } from "../../ledger/open";
import { fileKey } from "../../protocol/ids";
import { isTerminal } from "../../protocol/transitions";
import { sessionNames } from "../../sessions/names";
import type { Session } from "../../sessions/session";
import type { Invocation } from "../invocation";
import { ago, color, lines, nextLine, paintState, safe, table } from "./style";

export function listText(invocation: Invocation, home: Home, rows: readonly Row[], shown: number | undefined): string {
  if (rows.length === 0) return lines("No handoffs.", nextLine(invocation, 'q2c send --to loopback --payload "Hello"'));
  const { short } = sessionNames(home);
  const cells = rows
    .slice(0, shown)
    .map((row) => [
      row.id,
      paintState(row.state),
      ago(row.createdMs).replace(" ago", ""),
      safe(short(row.sender)),
      safe(short(row.receiver)),
      livenessOf(home, row),
    ]);
  return lines(
    table(["ID", "STATE", "AGE", "FROM", "TO", "LIVENESS"], cells, [3, 4]),
    cells.length < rows.length && color.dim(`The newest ${cells.length}; --limit shows more.`),
  );
}

export function sessionsText(invocation: Invocation, sessions: readonly Session[]): string {
  if (sessions.length === 0)
    return lines("No sessions.", nextLine(invocation, "q2c sessions create --adapter loopback --label demo"));
  const cells = sessions.map(({ id, profile, current }) => [
    id,
    safe(profile.label),
    safe(profile.adapter),
    profile.role,
    current ? safe(current.id) : color.dim("unbound"),
  ]);
  return table(["ID", "LABEL", "ADAPTER", "ROLE", "PROVIDER SESSION"], cells, [1, 4]);
}

function livenessOf(home: Home, { id, state }: Row): string {
  const handoff = isTerminal(state) ? undefined : loadOrReport(home, fileKey(id), () => {});
  const liveness = handoff instanceof Handoff ? handoff.liveness() : undefined;
  return liveness === "alive" ? color.green(liveness) : (liveness ?? "");
}
