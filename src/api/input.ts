import { createReadStream, statSync } from "node:fs";
import { resolve } from "node:path";
import { addAbortSignal, Readable } from "node:stream";
import type { ErrorCode } from "../protocol/errors";
import { Q2cError } from "../protocol/errors";
import { resolveSafely } from "../security/paths";
import { errnoOf, messageOf } from "../support/errno";
import type { Call } from "../transport/context";
import type { Abortable } from "./options";

const CHUNK_BYTES = 1024 * 1024;
const BOM_BYTES = 3;
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist",
  EISDIR: "it is a directory",
  EACCES: "permission denied",
};

export interface Piped extends Abortable {
  /** Opens what the file name `-` stands for. */
  stdin?(): AsyncIterable<Uint8Array>;
}

/** One kind of input: its flag, for errors, and its limit. */
export interface Input {
  flag: string;
  maxBytes: number;
  tooLarge: ErrorCode;
}

/** The text of a file, a pipe or (`-`) stdin. */
export async function readText(call: Call, typed: string, input: Input, piped: Piped): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of readChunks(call, typed, input, piped)) chunks.push(chunk);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new Q2cError("NOT_UTF8", `${nameOf(typed, input)} is not UTF-8 text; save it as UTF-8`);
  }
}

/** It stops reading at the limit. */
async function* readChunks(
  { cwd }: Call,
  typed: string,
  input: Input,
  { stdin, signal }: Piped,
): AsyncGenerator<Uint8Array> {
  const name = nameOf(typed, input);
  const requireRoom = (bytes: number): void => {
    if (bytes > input.maxBytes + BOM_BYTES)
      throw new Q2cError(input.tooLarge, `${name} is over ${input.maxBytes / 2 ** 20} MiB`);
  };
  const openFile = (): Readable => {
    resolveSafely(cwd, typed);
    const path = resolve(cwd, typed);
    requireRoom(statSync(path).size);
    return createReadStream(path, { highWaterMark: CHUNK_BYTES });
  };
  try {
    const source = stdin && (typed === "-" || typed === "/dev/stdin") ? Readable.from(stdin()) : openFile();
    let total = 0;
    for await (const chunk of signal ? addAbortSignal(signal, source) : source) {
      total += chunk.length;
      requireRoom(total);
      yield chunk;
    }
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof Q2cError) throw error;
    throw new Q2cError("INPUT_UNREADABLE", `cannot read ${name}: ${CAUSES[errnoOf(error)] ?? messageOf(error)}`);
  }
}

function nameOf(typed: string, { flag }: Input): string {
  return `${flag} ${typed === "-" ? "(stdin)" : typed}`;
}
