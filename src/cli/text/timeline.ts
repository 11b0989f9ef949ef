import type { TraceEvent } from "../../handoff/events";
import type { HandoffRecord } from "../../handoff/record";
import { attemptResult, type Span, spansOf } from "../../trace/spans";
import { color, duration, lines, pad, paintState, safe, truncate, WIDTH } from "./style";

const NAME_WIDTH = 18;
const TIME_WIDTH = 8;
const RESULT_WIDTH = 26;
const MAX_BAR_WIDTH = 48;

/** A bar for each wait and each turn, on one time axis. */
export function timelineText(record: HandoffRecord): string {
  const spans = spansOf(record, Date.now());
  const startMs = spans[0]?.startMs ?? 0;
  const totalMs = Math.max(1, (spans.at(-1)?.endMs ?? 0) - startMs);
  const width = Math.max(10, Math.min(MAX_BAR_WIDTH, WIDTH - NAME_WIDTH - TIME_WIDTH - RESULT_WIDTH - 3));
  const column = (ms: number): number => Math.round((width * (ms - startMs)) / totalMs);
  const row = (span: Span): string => {
    const from = Math.min(width - 1, column(span.startMs));
    const bar = paint(span)((span.attempt ? "█" : "░").repeat(Math.max(1, column(span.endMs) - from)));
    const result = span.attempt ? ` ${paint(span)(safe(attemptResult(record, span.attempt)))}` : "";
    return `  ${pad(span.name, NAME_WIDTH)}${pad(" ".repeat(from) + bar, width)}${duration(span.endMs - span.startMs).padStart(TIME_WIDTH)}${result}`;
  };
  return lines(`${color.bold("Timeline")} ${color.dim(duration(totalMs))}`, ...spans.map(row));
}

export function eventLine(first: TraceEvent, { at, ev, to_state, why, note }: TraceEvent): string {
  const offset = color.dim(`+${duration(Date.parse(at) - Date.parse(first.at))}`.padStart(TIME_WIDTH + 1));
  return truncate(
    [offset, safe(ev), to_state && paintState(to_state), safe(why ?? note ?? "")].filter(Boolean).join(" "),
    WIDTH,
  );
}

function paint({ attempt }: Span): (text: string) => string {
  if (!attempt) return color.dim;
  if (!attempt.outcome) return color.yellow;
  return attempt.failure ? color.red : color.green;
}
