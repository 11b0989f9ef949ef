import type { Draft } from "../protocol/draft";
import { isDraftField, validateDraft } from "../protocol/draft";
import { Q2cError } from "../protocol/errors";
import { isObject, locateJsonError, tryJson } from "../support/schema";
import type { Prepared, Preparer } from "../transport/intake/prepare";
import type { Input } from "./input";

export const BATCH_INPUT: Input = { flag: "--batch", maxBytes: 256 * 1024 * 1024, tooLarge: "LIMIT_EXCEEDED" };

export type Line = Prepared & { line: number };

/** Checks a whole batch file before anything is stored. An error names its line. */
export async function prepareBatch(file: string, text: string, preparer: Preparer): Promise<Line[]> {
  const lines: Line[] = [];
  const owners = new Map<string, Line>();
  for (const [index, source] of text.split(/\r\n?|\n/).entries()) {
    if (source.trim() === "") continue;
    try {
      const line = { ...(await preparer.prepare(await parseLine(source))), line: index + 1 };
      refuseConflict(owners, line);
      lines.push(line);
    } catch (error) {
      if (!(error instanceof Q2cError)) throw error;
      throw new Q2cError(
        error.code,
        `${file === "-" ? "stdin" : file}, line ${index + 1}: ${error.message}`,
        error.next,
      );
    }
  }
  if (lines.length === 0) throw new Q2cError("BAD_ENVELOPE", `${file} holds no handoff`);
  return lines;
}

async function parseLine(source: string): Promise<Draft> {
  const json = tryJson(source);
  if (json === undefined) {
    const { column, cause } = await locateJsonError(source);
    throw new Q2cError(
      "BAD_ENVELOPE",
      `not JSON at column ${column} (${cause}); a batch holds one JSON object on each line`,
    );
  }
  if (!isObject(json)) throw new Q2cError("BAD_ENVELOPE", "a batch holds one JSON object on each line");
  // Exporters write an unset field as null or "".
  const isUnset = ([key, value]: [string, unknown]): boolean =>
    (value === null || value === "") && key !== "payload" && isDraftField(key);
  return validateDraft(Object.fromEntries(Object.entries(json).filter((entry) => !isUnset(entry))));
}

function refuseConflict(owners: Map<string, Line>, line: Line): void {
  const { idempotency_key, request_id } = line.draft;
  for (const name of [idempotency_key && `key ${idempotency_key}`, request_id && `id ${request_id}`]) {
    if (!name) continue;
    const first = owners.get(name) ?? line;
    owners.set(name, first);
    if (first.fingerprint !== line.fingerprint) {
      throw new Q2cError("IDEMPOTENCY_CONFLICT", `line ${first.line} has the same ${name} and different content`);
    }
  }
}
