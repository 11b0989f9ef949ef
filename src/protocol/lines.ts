export const ACK_LINE = "ACKED";

export function bindLine(nonce: string): string {
  return `Q2C-BIND: ${nonce}`;
}

const DECORATION = /[\s*_`]/;

/** A line without the white space, Markdown emphasis and backticks around it. */
function bare(line: string): string {
  let start = 0;
  let end = line.length;
  while (start < end && DECORATION.test(line.charAt(start))) start++;
  while (start < end && DECORATION.test(line.charAt(end - 1))) end--;
  return line.slice(start, end);
}

export function hasWholeLine(text: string, wanted: string): boolean {
  for (let at = text.indexOf(wanted); at !== -1; ) {
    const found = text.indexOf("\n", at);
    const end = found === -1 ? text.length : found;
    if (bare(text.slice(text.lastIndexOf("\n", at) + 1, end)) === wanted) return true;
    at = text.indexOf(wanted, end);
  }
  return false;
}

/** The reply as its reader wants it: without the bind line, an `ACKED` beside it, or a fence around only those. */
export function withoutProtocolLines(text: string, nonce: string): string {
  const lines = text.split("\n");
  const isAckOrBlank = (line: string | undefined): boolean =>
    line !== undefined && (bare(line) === ACK_LINE || line.trim() === "");
  const bind = bindLine(nonce);
  const dropped = new Set<number>();
  lines.forEach((line, index) => {
    if (!line.includes(bind) || bare(line) !== bind) return;
    let first = index;
    let last = index;
    while (isAckOrBlank(lines[first - 1])) first--;
    while (isAckOrBlank(lines[last + 1])) last++;
    if (isOpeningFence(lines, first - 1) && lines[last + 1]?.trim() === "```") {
      first--;
      last++;
      while (isAckOrBlank(lines[first - 1])) first--;
      while (isAckOrBlank(lines[last + 1])) last++;
    }
    const atEdge = first === 0 || last === lines.length - 1;
    for (let at = first; at <= last; at++) if (atEdge || lines[at]?.trim() !== "") dropped.add(at);
  });
  const kept = lines.filter((_, index) => !dropped.has(index)).join("\n");
  return dropped.has(lines.length - 1) && kept.endsWith("\r") ? kept.slice(0, -1) : kept;
}

function isOpeningFence(lines: readonly string[], index: number): boolean {
  const isFence = (line: string): boolean => line.trimStart().startsWith("```");
  return isFence(lines[index] ?? "") && lines.slice(0, index).filter(isFence).length % 2 === 0;
}
