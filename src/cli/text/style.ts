import cliTruncate from "cli-truncate";
import { createColors } from "picocolors";
import prettyMs from "pretty-ms";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import type { State } from "../../protocol/enums";
import { printableLine } from "../../security/terminal";
import type { Invocation } from "../invocation";
import { isTty, STDOUT, terminalWidth } from "../stdio";

const GAP = "  ";
const MIN_CELL_WIDTH = 6;

export type Colors = ReturnType<typeof createColors>;

export function colorsFor(fd: number): Colors {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return createColors(!NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : isTty(fd) && TERM !== "dumb"));
}

export const color = colorsFor(STDOUT);
export const WIDTH = terminalWidth(STDOUT);

/** For anything that a user or an agent wrote. */
export const safe = printableLine;

export function paintState(state: State, text: string = state): string {
  if (state === "ACKED") return color.green(text);
  if (state === "DELIVERY_FAILED" || state === "EXPIRED") return color.red(text);
  return state === "CANCELLED" ? color.dim(text) : color.yellow(text);
}

export function stateBadge(state: State): string {
  const marks: Partial<Record<State, string>> = { ACKED: "✓", DELIVERY_FAILED: "✗", EXPIRED: "✗", CANCELLED: "✗" };
  return paintState(state, `${marks[state] ?? "•"} ${state}`);
}

export function duration(ms: number): string {
  return prettyMs(Math.max(0, Math.round(ms)), { unitCount: 2 });
}

export function ago(ms: number): string {
  return `${prettyMs(Math.max(1000, Date.now() - ms), { compact: true })} ago`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - stringWidth(text)));
}

export function truncate(text: string, width: number): string {
  return stringWidth(text) > width ? cliTruncate(text, width) : text;
}

/** Wraps between words only, so that a path or an id can still be copied whole. */
export function wrap(text: string, indent = 0, width: number = WIDTH): string {
  return wrapAnsi(text, Math.max(20, width - indent)).replaceAll("\n", `\n${" ".repeat(indent)}`);
}

export function nextLine(invocation: Invocation, command: string): string {
  return `Next: ${color.bold(safe(invocation.command(command)))}`;
}

/** Names and values in two columns. A row with no value is left out. */
export function fields(rows: readonly (readonly [string, string | undefined])[], indent = 0): string {
  const shown = rows.filter(([, value]) => value);
  const width = Math.max(...shown.map(([name]) => stringWidth(name))) + GAP.length;
  return shown
    .map(([name, value = ""]) => " ".repeat(indent) + color.dim(pad(name, width)) + wrap(value, indent + width))
    .join("\n");
}

/** Aligned columns. When they are too wide for the terminal, those in `flexible` are shortened, widest first. */
export function table(
  header: readonly string[],
  rows: readonly (readonly string[])[],
  flexible: readonly number[] = [],
): string {
  const widths = header.map((name, column) =>
    rows.reduce((widest, row) => Math.max(widest, stringWidth(row[column] ?? "")), name.length),
  );
  const widthOf = (column: number): number => widths[column] ?? 0;
  for (
    let excess = widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) - WIDTH;
    excess > 0;
    excess--
  ) {
    const [widest] = flexible.toSorted((a, b) => widthOf(b) - widthOf(a));
    if (widest === undefined || widthOf(widest) <= MIN_CELL_WIDTH) break;
    widths[widest] = widthOf(widest) - 1;
  }
  const line = (row: readonly string[]): string =>
    row
      .map((cell, column) => pad(truncate(cell, widthOf(column)), widthOf(column)))
      .join(GAP)
      .trimEnd();
  return [color.dim(line(header)), ...rows.map(line)].join("\n");
}

export function sections(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

export function lines(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n");
}
