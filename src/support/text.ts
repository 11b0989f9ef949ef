import { isUtf8 } from "node:buffer";

export class NotText extends Error {}

/** UTF-8 without its BOM. Throws `NotText` with the cause. */
export function decodeText(bytes: Uint8Array): string {
  // UTF-16 of plain letters is valid UTF-8, with a NUL beside each.
  if (bytes.includes(0)) throw new NotText("it holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8");
  const text = new TextDecoder().decode(bytes);
  if (isUtf8(bytes)) return text;
  const line = text.slice(0, text.indexOf("\ufffd")).split("\n").length;
  throw new NotText(`it is not UTF-8${line > 1 ? ` at line ${line}` : ""}; save it as UTF-8`);
}
