import { createReadStream, statSync } from "node:fs";
import { resolve } from "node:path";
import { addAbortSignal, Readable } from "node:stream";
import { MAX_SECONDS } from "../config/schema";
import type { ErrorCode } from "../protocol/errors";
import { Q2cError } from "../protocol/errors";
import { resolveSafely } from "../security/paths";
import { errnoOf, messageOf } from "../support/errno";
import { decodeText, NotText } from "../support/text";
import type { Call } from "../transport/context";
import type { Abortable } from "./options";

const CHUNK_BYTES = 1024 * 1024;
const BOM_BYTES = 3;
const SILENCE_MS = 1000;
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist",
  EISDIR: "it is a directory",
  EACCES: "permission denied",
};

export interface Piped extends Abortable {
  /** Opens what the file name `-` stands for. */
  stdin?(): AsyncIterable<Uint8Array>;
  /** Called once if a pipe has given nothing for a second. */
  onSilence?(): void;
}

/** One kind of input: its flag, for errors, and its limit. */
export interface Input {
  flag: string;
  maxBytes: number;
  tooLarge: ErrorCode;
  /** How long to wait for the end of a pipe. */
  timeoutMs?: number;
}

/** The text of a file, a pipe or (`-`) stdin. */
export async function readText(call: Call, typed: string, input: Input, piped: Piped): Promise<string> {
  return asText(await readBytes(call, typed, input, piped), nameOf(typed, input));
}

export function asText(bytes: Uint8Array, name: string): string {
  try {
    return decodeText(bytes);
  } catch (error) {
    throw error instanceof NotText
      ? new Q2cError("NOT_UTF8", `${name} cannot be read as text: ${error.message}`)
      : error;
  }
}

export async function readBytes(call: Call, typed: string, input: Input, piped: Piped): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of readChunks(call, typed, input, piped)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** It stops reading at the limit. */
export async function* readChunks(
  { cwd }: Call,
  typed: string,
  input: Input,
  { stdin, signal, onSilence }: Piped,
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
  const timers = [setTimeout(() => onSilence?.(), SILENCE_MS)];
  try {
    const source = stdin && (typed === "-" || typed === "/dev/stdin") ? asStream(stdin()) : openFile();
    const late = `${name} did not end in time, so nothing was sent; if there is nothing to pipe in, add </dev/null`;
    if (input.timeoutMs !== undefined)
      timers.push(
        setTimeout(
          () => source.destroy(new Q2cError("INPUT_UNREADABLE", late)),
          Math.min(input.timeoutMs, 1000 * MAX_SECONDS),
        ),
      );
    let total = 0;
    for await (const chunk of signal ? addAbortSignal(signal, source) : source) {
      clearTimeout(timers[0]);
      total += chunk.length;
      requireRoom(total);
      yield chunk;
    }
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof Q2cError) throw error;
    throw new Q2cError("INPUT_UNREADABLE", `cannot read ${name}: ${CAUSES[errnoOf(error)] ?? messageOf(error)}`);
  } finally {
    timers.forEach(clearTimeout);
  }
}

/** A stream that wraps another cannot be ended while that one is silent. */
function asStream(source: AsyncIterable<Uint8Array>): Readable {
  return source instanceof Readable ? source : Readable.from(source);
}

function nameOf(typed: string, { flag }: Input): string {
  return typed !== "-" ? `${flag} ${typed}` : flag ? `${flag} (stdin)` : "stdin";
}
