import type { BatchReport } from "../../api/batch";
import type { Report } from "../../api/report";
import type { Failure } from "../../handoff/events";
import { printable } from "../../security/terminal";
import type { Invocation } from "../invocation";
import { color, lines, nextLine, safe, sections, stateBadge, truncate, WIDTH, wrap } from "./style";

export function reportText(invocation: Invocation, report: Report): string {
  const { request_id, state, status, reply, why, warning, note, purged, unverified_reply } = report;
  const remarks = [status === "duplicate_suppressed" && "a repeat of an earlier send", purged && "since purged"]
    .filter(Boolean)
    .join(", ");
  return sections(
    reply && printable(reply).trimEnd(),
    lines(
      `${stateBadge(state)} ${request_id}${remarks && color.dim(` (${remarks})`)}`,
      causeText(report),
      why && `  ${wrap(safe(why), 2)}`,
      unverified_reply && `  The text that failed the gates is in\n${safe(unverified_reply)}`,
      note && `  ${wrap(note, 2)}`,
      warning && wrap(`${color.yellow("!")} ${warning}`, 2),
      nextText(invocation, report),
    ),
  );
}

export function batchLineText(invocation: Invocation, report: BatchReport): string {
  const head = `${color.dim(`line ${report.line}`)} ${stateBadge(report.state)} ${report.request_id}`;
  const detail = report.why ?? report.reply;
  return lines(
    head,
    detail &&
      (report.why ? `  ${truncate(safe(detail), WIDTH - 2)}` : printable(detail).trimEnd().replace(/^/gm, "  ")),
    report.why && nextText(invocation, report),
  );
}

export function causeText({ failure_class, reason_code }: Partial<Failure>): string | undefined {
  return (
    failure_class &&
    `  ${color.bold(failure_class)}${reason_code && reason_code !== failure_class ? ` (${safe(reason_code)})` : ""}`
  );
}

function nextText(invocation: Invocation, { request_id, state, pump, purged }: Report): string | undefined {
  if (state === "ACKED") return undefined;
  if (purged) return nextLine(invocation, "q2c list");
  if (pump.status === "live_not_authorized") return nextLine(invocation, "export Q2C_LIVE=1");
  return nextLine(
    invocation,
    pump.status === "in_flight" ? `q2c send --join ${request_id}` : `q2c trace ${request_id}`,
  );
}
