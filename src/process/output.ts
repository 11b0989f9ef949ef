import { closeSync, openSync, readSync, statSync } from "node:fs";
import { tryJson } from "../support/schema";

export const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;
const TAIL_BYTES = 16 * 1024;
const LF = 0x0a;
const OPEN_BRACE = 0x7b;
const PEEK_BYTES = 64;

let chunk: Buffer | undefined;

/** Follows a growing file of JSON lines in bounded memory. Lines end at LF bytes only, and prose is passed over. */
export class FrameReader {
  /** The file ends in the middle of a JSON line. */
  cutShort = false;
  /** A JSON line was too long to read. */
  oversized = false;
  readonly #path: string;
  readonly #onFrame: (frame: unknown) => void;
  #lineStart = 0;
  #scanned = 0;

  constructor(path: string, onFrame: (frame: unknown) => void) {
    this.#path = path;
    this.#onFrame = onFrame;
  }

  /** Reads what is new and says whether there was any. `final` also takes a last line that has no newline. */
  read(final: boolean): boolean {
    const before = this.#scanned;
    withFile(this.#path, (file, size) => {
      chunk ??= Buffer.allocUnsafeSlow(CHUNK_BYTES);
      while (this.#scanned < size) {
        const from = this.#scanned;
        const bytes = chunk.subarray(0, readSync(file, chunk, 0, CHUNK_BYTES, from));
        if (bytes.length === 0) break;
        for (let end = bytes.indexOf(LF); end !== -1; end = bytes.indexOf(LF, end + 1)) {
          const start = this.#lineStart - from;
          this.#take(start >= 0 ? bytes.toString("utf8", start, end) : this.#reread(file, from + end));
          this.#lineStart = from + end + 1;
        }
        this.#scanned += bytes.length;
      }
      if (final || this.#scanned > before) this.#takeUnterminated(file, final);
    });
    return this.#scanned > before;
  }

  /** An agent may print its closing frame with no newline and then hang. */
  #takeUnterminated(file: number, final: boolean): void {
    if (this.#scanned === this.#lineStart) return;
    if (!final && readAt(file, this.#scanned - 1, 1).toString() !== "}") return;
    if (this.#take(this.#reread(file, this.#scanned))) this.#lineStart = this.#scanned;
  }

  /** A line that spans chunks is read again whole, so none is held while it grows. */
  #reread(file: number, end: number): string {
    const length = end - this.#lineStart;
    if (!readAt(file, this.#lineStart, Math.min(length, PEEK_BYTES)).includes(OPEN_BRACE)) return "";
    this.oversized ||= length > MAX_FRAME_BYTES;
    return length > MAX_FRAME_BYTES ? "" : readAt(file, this.#lineStart, length).toString();
  }

  #take(text: string): boolean {
    const line = text.trim();
    if (!line.startsWith("{")) return false;
    const frame = tryJson(line);
    this.cutShort = frame === undefined && /^\{\s*(?:"|$)/.test(line);
    if (frame !== undefined) this.#onFrame(frame);
    return frame !== undefined;
  }
}

/** The last whole lines of a file. */
export function readTail(path: string): string {
  const tail = withFile(path, (file, size) => {
    const text = readAt(file, Math.max(0, size - TAIL_BYTES), Math.min(size, TAIL_BYTES)).toString();
    // A secret cut in two would no longer look like one.
    return size > TAIL_BYTES ? text.replace(/^\S*/, "") : text;
  });
  return tail ?? "";
}

function withFile<T>(path: string, use: (file: number, size: number) => T): T | undefined {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (!size) return undefined;
  const file = openSync(path, "r");
  try {
    return use(file, size);
  } finally {
    closeSync(file);
  }
}

function readAt(file: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(file, bytes, 0, length, position));
}
