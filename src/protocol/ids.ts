import { hash, randomUUID } from "node:crypto";
import { Q2cError } from "./errors";

const GENERATED_ID = /^(?:(?:req|msg|cor|idem)-[0-9a-f]{16}|qs-[0-9a-f]{18})$/i;
const ASCII_ID = /^[A-Za-z0-9][\w.:/+-]{0,127}$/;
const CJK = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}ー";

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

export function randomHex(digits: number): string {
  // Node keeps a pool of entropy for UUIDs; hashing one spreads it over the digits that its format fixes.
  return sha256(randomUUID()).slice(0, digits);
}

/** The file name that stands for an id, which is never a path itself. Ids differing only in case stay apart. */
export function fileKey(id: string): string {
  return sha256(id).slice(0, 32);
}

export function isGeneratedId(id: string): boolean {
  return GENERATED_ID.test(id);
}

export function validateId(name: string, typed: string): string {
  const id = typed.trim();
  if (ASCII_ID.test(id) || new RegExp(`^[A-Za-z0-9${CJK}][\\w${CJK}.:/+-]{0,127}$`, "u").test(id)) return id;
  throw new Q2cError(
    "BAD_ID",
    `${name} ${JSON.stringify(id.slice(0, 140))} is not an id: use 1 to 128 characters, a letter or digit and then letters, digits, CJK or ._:/+-`,
  );
}

/** What a pasted id may mean, best first: itself, then its lower case, which is how q2c writes the ids it makes. */
export function spellings(typed: string): string[] {
  const id = typed.trim();
  return GENERATED_ID.test(id) ? [...new Set([id, id.toLowerCase()])] : [id];
}
