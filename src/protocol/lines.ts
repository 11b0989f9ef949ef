// The two lines that q2c asks an agent for, as models really write them.

export const ACK_LINE = "ACKED";
/** Where an agent puts the nonce when its vendor holds it to a JSON Schema. */
export const BIND_PROPERTY = "q2c_bind";

/** How each of q2c's instructions ends. A bind line after these words is a quotation. */
const INSTRUCTION =
  /(?:with this line, on a line of its own|two lines, each on a line of its own|the value in this line):/;
const WORD = /[\p{L}\p{N}]/u;
const TAGS = /<\/?[a-z]{1,8}>/gi;
const MAX_DECORATION_CHARS = 200;

export function bindLine(nonce: string): string {
  return `Q2C-BIND: ${nonce}`;
}

export function hasBindLine(text: string, nonce: string): boolean {
  return text.includes(nonce) && findBinds(text.split("\n"), nonce).size > 0;
}

export function hasAckLine(text: string): boolean {
  return text.split("\n").some(isAck);
}

/** The reply as its reader wants it: without the bind line, an `ACKED` beside it, or a fence around only those. */
export function withoutProtocolLines(text: string, nonce: string): string {
  const lines = text.split("\n");
  const isAckOrBlank = (line: string | undefined): boolean => line !== undefined && (isAck(line) || line.trim() === "");
  const dropped = new Set<number>();
  for (const [index, before] of findBinds(lines, nonce)) {
    if (dropped.has(index)) continue;
    let first = before ? index + 1 : index;
    let last = index;
    const widen = (): void => {
      while (!before && isAckOrBlank(lines[first - 1])) first--;
      while (isAckOrBlank(lines[last + 1])) last++;
    };
    widen();
    if (!before && lines[last + 1]?.trim() === "```" && isOpeningFence(lines, first - 1)) {
      first--;
      last++;
      widen();
    }
    if (before) lines[index] = before;
    const atEdge = first === 0 || last === lines.length - 1;
    for (let at = first; at <= last; at++) if (atEdge || lines[at]?.trim() !== "") dropped.add(at);
  }
  const kept = lines.filter((_, index) => !dropped.has(index)).join("\n");
  return dropped.has(lines.length - 1) && kept.endsWith("\r") ? kept.slice(0, -1) : kept;
}

/** The lines that bind, each with the words before the bind line. Only a message's last line may have such words. */
function findBinds(lines: readonly string[], nonce: string): Map<number, string> {
  const pattern = new RegExp(`Q2C-BIND[*_\`]{0,4}:[\\s*_\`]{0,8}${nonce}`);
  const lastIndex = lines.findLastIndex((line) => hasWords(line) && !isAck(line));
  const binds = new Map<number, string>();
  let previous = "";
  lines.forEach((line, index) => {
    const match = line.includes(nonce) && pattern.exec(line);
    if (match && !hasWords(line.slice(match.index + match[0].length))) {
      const before = line.slice(0, match.index);
      const isDecoration = before.length < MAX_DECORATION_CHARS && !hasWords(before.replace(/^\s*\d+[.)]/, ""));
      if (isDecoration && !INSTRUCTION.test(previous)) binds.set(index, "");
      if (!isDecoration && index === lastIndex && !INSTRUCTION.test(before)) binds.set(index, withoutOpening(before));
    }
    if (hasWords(line)) previous = line;
  });
  return binds;
}

/** Drops the space, and any emphasis or bracket after it, that opened a bind line. */
function withoutOpening(before: string): string {
  const space = before.lastIndexOf(" ");
  return (
    space !== -1 && !hasWords(before.slice(space)) && !/[}\]]$/.test(before) ? before.slice(0, space) : before
  ).trimEnd();
}

function isAck(line: string): boolean {
  return line.length < MAX_DECORATION_CHARS && line.includes(ACK_LINE) && !hasWords(line.replace(ACK_LINE, ""));
}

function hasWords(text: string): boolean {
  return WORD.test(text.includes("<") ? text.replace(TAGS, "") : text);
}

function isOpeningFence(lines: readonly string[], index: number): boolean {
  const isFence = (line: string): boolean => line.trimStart().startsWith("```");
  return isFence(lines[index] ?? "") && lines.slice(0, index).filter(isFence).length % 2 === 0;
}
