import type { Progress } from "../../api/wait";
import { STDERR, terminalWidth } from "../stdio";
import { ago, colorsFor, duration, safe, truncate } from "./style";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const color = colorsFor(STDERR);

export function progressLines(progress: Progress, elapsedMs: number): string[] {
  const spinner = SPINNER.charAt(Math.floor(elapsedMs / 200) % SPINNER.length);
  const elapsed = duration(Math.max(1000, elapsedMs - (elapsedMs % 1000)));
  const { state, waiting_for, output_at } = progress;
  const status = `${color.yellow(`${spinner} ${state}`)} ${elapsed}${waiting_for ? `, waiting for ${safe(waiting_for)}` : ""}`;
  const activity = output_at
    ? [color.dim(`  ${ago(output_at)}: ${safe(progress.activity ?? "it printed something")}`)]
    : [];
  // A line that wrapped could not be erased.
  return [status, ...activity].map((line) => truncate(line, terminalWidth(STDERR) - 1));
}
