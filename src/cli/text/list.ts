import type { Call } from "../../api/call";
import { openDirectory } from "../../api/directory";
import type { Row } from "../../api/list";
import type { SessionSummary } from "../../api/sessions";
import type { Liveness } from "../../handoff/turn";
import { isTerminalState } from "../../protocol/transitions";
import type { Invocation } from "../invocation";
import { ago, color, lines, nextLine, paintState, safe, table } from "./style";

export function listText(invocation: Invocation, call: Call, rows: readonly Row[], shown: number | undefined): string {
  if (rows.length === 0) return lines("No handoffs.", nextLine(invocation, 'q2c send --to loopback --payload "Hello"'));
  const { short, livenessOf } = openDirectory(call);
  const cells = rows
    .slice(0, shown)
    .map((row) => [
      row.id,
      paintState(row.state),
      ago(row.createdMs).replace(" ago", ""),
      safe(short(row.sender)),
      safe(short(row.receiver)),
      isTerminalState(row.state) ? "" : livenessText(livenessOf(row.id)),
    ]);
  return lines(
    table(["ID", "STATE", "AGE", "FROM", "TO", "LIVENESS"], cells, [3, 4]),
    cells.length < rows.length && color.dim(`The newest ${cells.length}; --limit shows more.`),
  );
}

export function sessionsText(invocation: Invocation, sessions: readonly SessionSummary[]): string {
  if (sessions.length === 0)
    return lines("No sessions.", nextLine(invocation, "q2c sessions create --adapter loopback --label demo"));
  const cells = sessions.map(({ session_id, label, adapter, role, provider_session_id }) => [
    session_id,
    safe(label),
    safe(adapter),
    role,
    safe(provider_session_id) || color.dim("unbound"),
  ]);
  return table(["ID", "LABEL", "ADAPTER", "ROLE", "PROVIDER SESSION"], cells, [1, 4]);
}

function livenessText(liveness: Liveness | undefined): string {
  return liveness === "alive" ? color.green(liveness) : (liveness ?? "");
}
