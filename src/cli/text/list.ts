import { basename } from "node:path";
import type { Call } from "../../api/call";
import { openDirectory } from "../../api/directory";
import type { ListRow } from "../../api/list";
import type { SessionSummary } from "../../api/sessions";
import type { Liveness } from "../../handoff/turn";
import { isGeneratedId } from "../../protocol/ids";
import { isTerminalState } from "../../protocol/transitions";
import type { Invocation } from "../invocation";
import { ago, color, lines, nextLine, paintState, safe, table, truncate } from "./style";

const SHORT_ID_CHARS = 12;
const NAME_WIDTH = 16;

export function listText(
  invocation: Invocation,
  call: Call,
  rows: readonly ListRow[],
  shown: number | undefined,
): string {
  if (rows.length === 0) return lines("No handoffs.", nextLine(invocation, 'q2c send --to loopback "Hello"'));
  const { short, livenessOf } = openDirectory(call);
  const cells = rows.slice(0, shown).map(({ request_id, state, created_at, receiver, project, subject }) => {
    const isUnderWay = !isTerminalState(state) && state !== "DELIVERY_FAILED";
    return [
      // The start of an id that q2c made is enough for any command.
      isGeneratedId(request_id) ? request_id.slice(0, SHORT_ID_CHARS) : safe(request_id),
      isUnderWay ? `${paintState(state)} ${livenessText(livenessOf(request_id))}` : paintState(state),
      ago(Date.parse(created_at)).replace(" ago", ""),
      truncate(safe(short(receiver)), NAME_WIDTH),
      truncate(safe(basename(project)), NAME_WIDTH),
      safe(subject),
    ];
  });
  return lines(
    table(["ID", "STATE", "AGE", "TO", "PROJECT", "SUBJECT"], cells, [0, 3, 4, 5]),
    cells.length < rows.length && color.dim(`The newest ${cells.length}; --limit shows more.`),
  );
}

export function sessionsText(invocation: Invocation, sessions: readonly SessionSummary[]): string {
  if (sessions.length === 0)
    return lines("No sessions.", nextLine(invocation, "q2c sessions create --adapter loopback --label demo"));
  const cells = sessions.map(({ session_id, label, adapter, role, project, provider_session_id }) => [
    session_id,
    safe(label),
    safe(adapter),
    role,
    safe(basename(project ?? "")),
    safe(provider_session_id) || color.dim("unbound"),
  ]);
  return table(["ID", "LABEL", "ADAPTER", "ROLE", "PROJECT", "PROVIDER SESSION"], cells, [1, 4, 5]);
}

function livenessText(liveness: Liveness | undefined): string {
  return liveness === "alive" ? color.green(liveness) : (liveness ?? "");
}
