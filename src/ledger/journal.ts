import { closeSync, constants, fstatSync, openSync, readSync, statSync } from "node:fs";
import type * as z from "zod/mini";
import { damaged } from "../protocol/errors";
import { sha256 } from "../protocol/ids";
import { appendWhole, syncAndClose } from "../support/durable";
import { unless } from "../support/errno";
import { describeIssue, tryJson } from "../support/schema";

const LINE_START = '{"seq":';
const SEAL = /,"prev":"([0-9a-f]{16}|)","sum":"([0-9a-f]{16})"\}$/;
const SUM_SUFFIX_CHARS = ',"sum":"0123456789abcdef"}'.length;

interface Head {
  seq: number;
  sum: string;
}

const EMPTY: Head = { seq: 0, sum: "" };

/** Lines that follow `head`. Each carries its number, the checksum of the line before, and its own. */
export function sealLines(bodies: readonly object[], head: Head = EMPTY): { text: string; lines: Head[] } {
  let { seq, sum } = head;
  let text = "";
  const lines = bodies.map((body) => {
    const line = { seq: ++seq, ...body, writer_pid: process.pid, prev: sum };
    const open = JSON.stringify(line).slice(0, -1);
    sum = checksum(open);
    text += `${open},"sum":"${sum}"}\n`;
    return Object.assign(line, { sum });
  });
  return { text, lines };
}

/**
 * An append-only file of chained JSON lines that any number of processes write without a lock.
 * Of two lines that follow the same predecessor, the first in the file counts and the other lost the race.
 */
export class Journal<T> {
  readonly entries: T[] = [];
  readonly path: string;
  readonly #schema: z.ZodMiniType<T>;
  /** Every checksum read, and whether its line counts. */
  readonly #counted = new Map<string, boolean>([["", true]]);
  #head = EMPTY;
  #offset = 0;
  #lineNumber = 0;

  constructor(path: string, schema: z.ZodMiniType<T>) {
    this.path = path;
    this.#schema = schema;
  }

  /** Reads what was appended since, and says whether any of it counts. */
  refresh(): boolean {
    if (this.#offset > 0 && statSync(this.path, { throwIfNoEntry: false })?.size === this.#offset) return false;
    const file = this.#open(constants.O_RDONLY);
    try {
      return this.#readNew(file);
    } finally {
      closeSync(file);
    }
  }

  /** Appends durably, provided that nobody else has since the last read. */
  async append(bodies: readonly object[], onWritten?: () => void): Promise<boolean> {
    const file = this.#open(constants.O_RDWR | constants.O_APPEND);
    try {
      if (this.#readNew(file)) return false;
      const { text, lines } = sealLines(bodies, this.#head);
      const end = this.#offset + appendWhole(file, text);
      onWritten?.();
      if (fstatSync(file).size === end) {
        // Nobody else wrote, so there is nothing to read back.
        for (const line of lines) this.#count(line as Head & T, line.sum);
        this.#lineNumber += lines.length;
        this.#offset = end;
      } else this.#readNew(file);
      return this.#counted.get(lines[0]?.sum ?? "") === true;
    } finally {
      await syncAndClose(file);
    }
  }

  #open(flags: number): number {
    const file = unless(["ENOENT"], () => openSync(this.path, flags));
    if (file === undefined) throw damaged(this.path, "it is missing");
    return file;
  }

  #readNew(file: number): boolean {
    const before = this.#head;
    const length = fstatSync(file).size - this.#offset;
    if (length < 0) throw damaged(this.path, "it has been shortened");
    if (length === 0 && before !== EMPTY) return false;
    const buffer = Buffer.allocUnsafe(length);
    const bytes = buffer.subarray(0, readSync(file, buffer, 0, length, this.#offset));
    // What follows the last newline is a write in progress, or one that a crash tore.
    const whole = bytes.lastIndexOf(0x0a) + 1;
    for (const line of bytes.toString("utf8", 0, whole).split("\n").slice(0, -1)) this.#take(line);
    this.#offset += whole;
    if (this.#head === EMPTY) throw damaged(this.path, "it holds no whole entry");
    return this.#head !== before;
  }

  #take(line: string): void {
    const fault = (cause: string): Error => damaged(this.path, `line ${this.#lineNumber} ${cause}`);
    this.#lineNumber++;
    const [, prev = "", sum = ""] = SEAL.exec(line.slice(-2 * SUM_SUFFIX_CHARS - 1)) ?? [];
    const sealed = sum && afterTornWrites(line, sum);
    if (!sealed) throw fault("does not match its checksum");
    if (!this.#counted.has(prev)) throw fault("follows a line that is missing");
    if (prev !== this.#head.sum) {
      if (!this.#counted.has(sum)) this.#counted.set(sum, false);
      return;
    }
    const entry = this.#schema.safeParse(tryJson(sealed));
    if (!entry.success) throw fault(`is not an entry: ${describeIssue(entry.error)}`);
    this.#count(entry.data, sum);
  }

  #count(entry: T, sum: string): void {
    this.entries.push(entry);
    this.#counted.set(sum, true);
    this.#head = { seq: this.#head.seq + 1, sum };
  }
}

/** The next append lands on the same line as a torn one, so the entry is the end of the line that `sum` fits. */
function afterTornWrites(line: string, sum: string): string | undefined {
  if (!line.startsWith("{")) return undefined;
  for (let at = line.indexOf(LINE_START); at !== -1; at = line.indexOf(LINE_START, at + 1)) {
    if (checksum(line.slice(at, -SUM_SUFFIX_CHARS)) === sum) return line.slice(at);
  }
  return undefined;
}

function checksum(text: string): string {
  return sha256(text).slice(0, 16);
}
