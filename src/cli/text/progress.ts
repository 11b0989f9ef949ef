import type { Handoff } from "../../ledger/handoff";
import type { Waiting } from "../../transport/drive";
import { STDERR, terminalWidth } from "../stdio";
import { ago, colorsFor, duration, safe, truncate } from "./style";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const color = colorsFor(STDERR);

export function progressLines({ record }: Handoff, elapsedMs: number, waiting: Waiting | undefined): string[] {
  const spinner = SPINNER.charAt(Math.floor(elapsedMs / 200) % SPINNER.length);
  const elapsed = duration(Math.max(1000, elapsedMs - (elapsedMs % 1000)));
  const status = `${color.yellow(`${spinner} ${record.state}`)} ${elapsed}${waiting ? `, waiting for ${safe(waiting.for)}` : ""}`;
  const activity = waiting?.outputAt
    ? [color.dim(`  ${ago(waiting.outputAt)}: ${safe(waiting.activity ?? "it printed something")}`)]
    : [];
  // A line that wrapped could not be erased.
  return [status, ...activity].map((line) => truncate(line, terminalWidth(STDERR) - 1));
}
