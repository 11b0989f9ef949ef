import { ACK_LINE, bindLine, hasAckLine, hasBindLine, withoutProtocolLines } from "../protocol/lines";
import { LONG_MESSAGE_CHARS } from "./account";

const FAR_LONGER = 3;

/**
 * The text that the gates judge, from all that a turn said. It holds the bind line if any message did.
 * Without one it is the likeliest answer, to be kept as an unverified reply.
 */
export function pickReply(messages: readonly string[], nonce: string): string {
  const { parts, bound } = pickParts(messages, nonce);
  const [only] = bound;
  if (only !== undefined && bound.length === 1 && parts.join() === withoutProtocolLines(only, nonce)) return only;
  const ownLines = only === undefined ? [] : [bindLine(nonce), ...(messages.some(hasAckLine) ? [ACK_LINE] : [])];
  return [parts.join("\n\n"), ...ownLines].join("\n");
}

/** The messages that make up the answer, in order and without q2c's lines, and those that held the bind line. */
export function pickParts(messages: readonly string[], nonce: string): { parts: string[]; bound: string[] } {
  const said = messages
    .filter((text) => text.trim() !== "")
    .map((text) => {
      const isBound = hasBindLine(text, nonce);
      return { text, isBound, body: isBound ? withoutProtocolLines(text, nonce) : text };
    });
  const bound = said.filter(({ isBound }) => isBound);
  const isAnswer = said.map(({ isBound }, index) => {
    const next = said[index + 1];
    return isBound || (next ? next.isBound && next.body.trim() === "" : bound.length === 0);
  });
  const longest = said.reduce((most, { body }, index) => (isAnswer[index] ? Math.max(most, body.length) : most), 0);
  const longEnough = Math.max(LONG_MESSAGE_CHARS, FAR_LONGER * longest);
  const parts = new Map<string, string>();
  said.forEach(({ body }, index) => {
    const key = body.trim();
    if (key && !parts.has(key) && (isAnswer[index] || body.length >= longEnough)) parts.set(key, body);
  });
  return { parts: [...parts.values()], bound: bound.map(({ text }) => text) };
}
