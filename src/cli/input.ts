import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { type ErrorCode, errnoOf, messageOf, Q2cError } from "../protocol/errors";
import { resolveSafely } from "../security/paths";
import { pauseBriefly } from "./stdio";

const CHUNK_BYTES = 1024 * 1024;
const BOM_BYTES = 3;
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist",
  EISDIR: "it is a directory",
  EACCES: "permission denied",
};

export interface Limit {
  bytes: number;
  code: ErrorCode;
}

/** The text of a file, a pipe or (`-`) stdin. It stops reading at the limit. */
export function readText(flag: string, typed: string, limit: Limit): string {
  const name = typed === "-" ? `${flag} (stdin)` : `${flag} ${typed}`;
  if (typed !== "-") resolveSafely(typed);
  try {
    const file = typed === "-" || typed === "/dev/stdin" ? 0 : openSync(typed, "r");
    const bytes = readUpTo(file, limit.bytes + BOM_BYTES);
    if (file !== 0) closeSync(file);
    if (!bytes) throw new Q2cError(limit.code, `${name} is over ${limit.bytes / 2 ** 20} MiB`);
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    if (error instanceof Q2cError) throw error;
    if (error instanceof TypeError) throw new Q2cError("NOT_UTF8", `${name} is not UTF-8 text; save it as UTF-8`);
    throw new Q2cError("INPUT_UNREADABLE", `cannot read ${name}: ${CAUSES[errnoOf(error)] ?? messageOf(error)}`);
  }
}

function readUpTo(file: number, maxBytes: number): Buffer | undefined {
  const { size } = fstatSync(file);
  if (size > maxBytes) return undefined;
  const scratch = Buffer.allocUnsafe(Math.max(size + 1, CHUNK_BYTES));
  const chunks: Buffer[] = [];
  for (let total = 0; total <= maxBytes; ) {
    try {
      const read = readSync(file, scratch);
      if (read === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(scratch.subarray(0, read)));
      total += read;
    } catch (error) {
      if (errnoOf(error) !== "EAGAIN") throw error;
      pauseBriefly();
    }
  }
  return undefined;
}
