import type { CancelResult } from "../../api/cancel";
import type { Directory } from "../../api/directory";
import type { ExpireResult } from "../../api/expire";
import type { InitResult } from "../../api/init";
import type { RecoveryAction } from "../../api/recover";
import type { BoundSession, CreatedSession, RemovedSession } from "../../api/sessions";
import { printable } from "../../security/terminal";
import { shellWord } from "../../support/shell";
import type { Invocation } from "../invocation";
import { color, lines, nextLine, paintState, plural, safe, table, wrap } from "./style";

// The text of the verbs that have only a line or two to say.

const done = (text: string): string => wrap(`${color.green("✓")} ${text}`, 2);

export function absentText(invocation: Invocation, why: string): string {
  return lines(wrap(`${color.red("✗")} ${safe(why)}`, 2), nextLine(invocation, "q2c list"));
}

export function cancelText(invocation: Invocation, result: CancelResult): string {
  const { request_id, state } = result;
  if (result.status === "cancelled")
    return done(`Cancelled ${request_id}${result.inflight_cancelled ? " and stopped its turn" : ""}`);
  return lines(
    `${color.red("✗")} Nothing to cancel: ${request_id} is already ${paintState(state)}`,
    nextLine(invocation, `q2c trace ${request_id}`),
  );
}

export function expireText({ expired, checked, purged, sessions_dropped }: ExpireResult): string {
  return lines(
    done(`Expired ${expired.length} of ${plural(checked, "open handoff")}`),
    ...expired.map((id) => `  ${id}`),
    purged !== undefined &&
      done(
        `Purged ${plural(purged, "handoff")}${sessions_dropped ? ` and ${plural(sessions_dropped, "session")}` : ""}`,
      ),
  );
}

export function recoverText(invocation: Invocation, actions: readonly RecoveryAction[]): string {
  if (actions.length === 0) return done("Nothing to recover");
  const handoffs = actions.flatMap(({ request_id, state, action }) =>
    request_id && state ? [{ request_id, state, action }] : [],
  );
  const open = handoffs.find(({ state }) => state !== "ACKED" && state !== "CANCELLED");
  const failed = open?.state === "DELIVERY_FAILED" || open?.state === "EXPIRED";
  return lines(
    handoffs.length < actions.length && done("Rebuilt the indexes from the logs"),
    handoffs.length > 0 &&
      table(
        ["ID", "ACTION", "STATE"],
        handoffs.map(({ request_id, action, state }) => [request_id, action.replaceAll("_", " "), paintState(state)]),
      ),
    open &&
      nextLine(
        invocation,
        open.action === "live_not_authorized"
          ? "export Q2C_LIVE=1"
          : `q2c ${failed ? "trace" : "send --join"} ${open.request_id}`,
      ),
  );
}

export function initText(invocation: Invocation, { home, config, existing, imported, skill, mcp }: InitResult): string {
  return lines(
    done(`Home: ${safe(home)}`),
    done(`${existing ? "Kept" : "Wrote"} ${safe(config)}`),
    imported &&
      done(
        `Imported ${plural(imported.handoffs, "handoff")} and ${plural(imported.sessions, "session")} from the Python q2c`,
      ),
    skill &&
      done(`${skill.installed ? "Installed" : skill.edited ? "Kept your edited" : "Up to date:"} ${safe(skill.path)}`),
    skill?.rule && wrap(safe(skill.rule)),
    mcp?.command && `To register the MCP server, run:\n\n${printable(mcp.command)}\n`,
    mcp?.text && `To register the MCP server, add this to ${safe(mcp.file ?? "")}:\n\n${printable(mcp.text)}`,
    mcp?.note && wrap(mcp.note),
    nextLine(invocation, "q2c doctor"),
  );
}

export function sessionCreatedText(invocation: Invocation, { session_id, adapter, label }: CreatedSession): string {
  return lines(
    done(`Created the ${safe(adapter)} session ${session_id}${label && ` (${safe(label)})`}`),
    nextLine(invocation, `q2c send --to ${shellWord(label || session_id)} "Hello"`),
  );
}

export function sessionBoundText(directory: Directory, { session_id, provider_session_id }: BoundSession): string {
  return done(`Bound ${safe(directory.long(session_id))} to ${safe(provider_session_id)}`);
}

export function sessionRemovedText({ session_id, label }: RemovedSession): string {
  return done(`Removed ${session_id}${label && `, and freed the label ${safe(label)}`}. Its handoffs are kept.`);
}
