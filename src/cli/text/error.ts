import { printable } from "../../security/terminal";
import { STDERR, terminalWidth } from "../stdio";
import { colorsFor, safe, wrap } from "./style";

export function errorText(code: string, detail: string, next: string): string {
  const color = colorsFor(STDERR);
  return `${wrap(`${color.red("✗")} ${printable(detail)} ${color.dim(`(${code})`)}`, 2, terminalWidth(STDERR))}\nNext: ${color.bold(safe(next))}`;
}
