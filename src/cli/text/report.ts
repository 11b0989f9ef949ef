import type { Call } from "../../api/call";
import { openDirectory } from "../../api/directory";
import type { BatchReport } from "../../api/many";
import type { Report } from "../../api/report";
import type { Failure } from "../../handoff/events";
import { printable } from "../../security/terminal";
import { denialText } from "../../trace/work-text";
import type { Invocation } from "../invocation";
import { color, lines, nextLine, safe, sections, stateBadge, truncate, WIDTH, wrap } from "./style";

export function reportText(invocation: Invocation, call: Call, report: Report): string {
  const { reply, request_id } = report;
  const unverified =
    reply === undefined && report.unverified_reply ? openDirectory(call).unverifiedReplyOf(request_id) : undefined;
  return sections(
    reply && printable(reply).trimEnd(),
    unverified &&
      lines(color.yellow("Unverified, and perhaps not an answer to this message:"), printable(unverified).trimEnd()),
    standingText(invocation, report),
  );
}

/** All of a report but its reply. */
export function standingText(invocation: Invocation, report: Report): string {
  const { request_id, state, status, why, warning, note, purged, workspace, denied = [] } = report;
  const remarks = [status === "duplicate_suppressed" && "a repeat of an earlier send", purged && "since purged"]
    .filter(Boolean)
    .join(", ");
  return lines(
    `${stateBadge(state)} ${request_id}${remarks && color.dim(` (${remarks})`)}${workspace ? color.dim(` in ${safe(workspace)}`) : ""}`,
    causeText(report),
    why && `  ${wrap(safe(why), 2)}`,
    note && `  ${wrap(note, 2)}`,
    warning && wrap(`${color.yellow("!")} ${safe(warning)}`, 2),
    ...denied.map((denial) => truncate(`  refused: ${safe(denialText(denial))}`, WIDTH)),
    state === "ACKED" && !purged
      ? color.dim(`Follow up: ${safe(invocation.command(`q2c send --to ${request_id}`))} "…"`)
      : nextText(invocation, report),
  );
}

export function batchLineText(invocation: Invocation, report: BatchReport): string {
  const head = `${color.dim(`line ${report.line}`)} ${stateBadge(report.state)} ${report.request_id}`;
  const detail = report.why ?? report.reply;
  return lines(
    head,
    detail &&
      (report.why ? `  ${truncate(safe(detail), WIDTH - 2)}` : printable(detail).trimEnd().replace(/^/gm, "  ")),
    report.warning && wrap(`  ${color.yellow("!")} ${safe(report.warning)}`, 4),
    report.why && nextText(invocation, report),
  );
}

export function causeText({ failure_class, reason_code }: Partial<Failure>): string | undefined {
  return (
    failure_class &&
    `  ${color.bold(failure_class)}${reason_code && reason_code !== failure_class ? ` (${safe(reason_code)})` : ""}`
  );
}

function nextText(invocation: Invocation, { request_id, pump, purged }: Report): string | undefined {
  if (purged) return nextLine(invocation, "q2c list");
  if (pump.status === "live_not_authorized") return nextLine(invocation, "export Q2C_LIVE=1");
  return nextLine(
    invocation,
    pump.status === "in_flight" ? `q2c send --join ${request_id}` : `q2c trace ${request_id}`,
  );
}
