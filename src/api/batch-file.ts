import { closeSync, openSync, readSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { randomHex } from "../protocol/ids";
import { FILE_MODE, removeFile } from "../support/durable";
import type { Call } from "../transport/context";
import type { Input, Piped } from "./input";
import { readChunks } from "./input";

const BATCH_INPUT: Input = { flag: "--batch", maxBytes: 256 * 1024 * 1024, tooLarge: "LIMIT_EXCEEDED" };
const CHUNK_BYTES = 64 * 1024;

/** The lines of a batch, which are read twice: to check them all, and then to send them. */
export interface BatchSource {
  name: string;
  lines(): Iterable<[number: number, bytes: Buffer]>;
  close(): void;
}

export async function openBatch(call: Call, batch: string | readonly object[], piped: Piped): Promise<BatchSource> {
  if (typeof batch !== "string") {
    const lines = batch.map((line, index): [number, Buffer] => [index + 1, Buffer.from(JSON.stringify(line))]);
    return { name: "the batch", lines: () => lines, close: () => {} };
  }
  // A copy with no name: a pipe cannot be read twice, a file could change, and either may not fit in memory.
  const path = join(call.env.TMPDIR || "/tmp", `q2c-batch-${randomHex(16)}`);
  const file = openSync(path, "wx+", FILE_MODE);
  try {
    removeFile(path);
    for await (const chunk of readChunks(call, batch, BATCH_INPUT, piped)) writeFileSync(file, chunk);
  } catch (error) {
    closeSync(file);
    throw error;
  }
  return { name: batch === "-" ? "stdin" : batch, lines: () => linesOf(file), close: () => closeSync(file) };
}

/** Lines end at LF, CRLF or CR. */
function* linesOf(file: number): Generator<[number, Buffer]> {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let [number, position, rest] = [0, 0, ""];
  for (let read = 1; read > 0; position += read) {
    read = readSync(file, chunk, 0, CHUNK_BYTES, position);
    // The LF of a CRLF may be in the next chunk.
    if (read > 1 && chunk[read - 1] === 0x0d) read--;
    const [first = "", ...others] = chunk.toString("latin1", 0, read).split(/\r\n?|\n/);
    const lines = [rest + first, ...others];
    rest = read > 0 ? (lines.pop() ?? "") : "";
    for (const line of lines) yield [++number, Buffer.from(line, "latin1")];
  }
}
