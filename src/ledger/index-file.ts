import { closeSync, constants, fstatSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { STATES, type State } from "../protocol/enums";
import { Q2cError } from "../protocol/errors";
import { appendWhole, exists, syncAndClose } from "../support/durable";
import { unless } from "../support/errno";
import { type Home, INDEX_HEADER } from "./home";
import type { Row } from "./row";

/** `indexedMs` grows along the file and is never before `createdMs`, which lets a search for the newest stop early. */
export type IndexedRow = Row & { indexedMs: number };

// As in RFC 7464, a record separator opens each row, so one torn by a crash is known by its missing newline.
const ROW_START = "\x1e";
const CELL = "([^\\t\\n\\x1e]+)";
const MAYBE_EMPTY = "([^\\t\\n\\x1e]*)";
// The second choice matches the newline of anything else, which then fails its checksum.
const ROW = `${ROW_START}((\\d+)\\t(\\d+)\\t(${STATES.join("|")})\\t${CELL}\\t${CELL}\\t${CELL}(?:\\t${MAYBE_EMPTY}\\t${MAYBE_EMPTY})?)\\t(\\d+)\\n|\\n`;
const FIRST_READ_BYTES = 16 * 1024;

export function formatRow(row: Row, indexedMs: number): string {
  const { createdMs, state, id, sender, receiver, project, subject } = row;
  const described = subject === undefined ? [] : [project, subject];
  const body = [Math.max(indexedMs, createdMs), createdMs, state, id, sender, receiver, ...described].join("\t");
  return `${ROW_START}${body}\t${crc32(body)}\n`;
}

/** False when there is no index to append to. */
export async function appendToIndex(home: Home, rows: string): Promise<boolean> {
  const path = home.path("index");
  for (;;) {
    const inode = await appendRows(path, rows);
    if (inode === undefined) return false;
    // A rewrite that has got this far may already have copied the index's last rows, or may have replaced the file.
    await appendRows(home.path("index.next"), rows);
    if (statSync(path).ino === inode) return true;
  }
}

/** Gives the inode that it wrote to, or nothing if there is no such file. */
export async function appendRows(path: string, rows: string): Promise<number | undefined> {
  if (!exists(path)) return undefined;
  const file = unless(["ENOENT"], () => openSync(path, constants.O_WRONLY | constants.O_APPEND));
  if (file === undefined) return undefined;
  try {
    appendWhole(file, rows);
    return fstatSync(file).ino;
  } finally {
    await syncAndClose(file);
  }
}

/** Visits the rows from the last one back, until `visit` returns false. A handoff may have more than one. */
export function readIndexBackwards(home: Home, visit: (row: IndexedRow) => boolean): void {
  const file = unless(["ENOENT"], () => openSync(home.path("index"), "r"));
  if (file === undefined) throw indexDamaged(home, "it is missing");
  try {
    for (let end = fstatSync(file).size, length = FIRST_READ_BYTES; ; length *= 4) {
      const start = Math.max(0, end - length);
      const bytes = Buffer.allocUnsafe(end - start);
      readSync(file, bytes, 0, bytes.length, start);
      const first = bytes.indexOf(ROW_START);
      const cut = first === -1 ? bytes.length : first;
      if (!parseRows(home, bytes.toString("utf8", cut)).reverse().every(visit)) return;
      if (start > 0) end = start + cut;
      else if (bytes.toString("utf8", 0, cut) === INDEX_HEADER) return;
      else throw indexDamaged(home, "its first line is wrong");
    }
  } finally {
    closeSync(file);
  }
}

/** The rows whose id starts with `prefix`. It searches the bytes, and parses only the rows that it finds. */
export function* rowsWithPrefix(home: Home, prefix: string): Generator<Row> {
  const bytes = unless(["ENOENT"], () => readFileSync(home.path("index"))) ?? Buffer.alloc(0);
  const wanted = Buffer.from(`\t${prefix}`);
  for (let at = bytes.indexOf(wanted); at !== -1; at = bytes.indexOf(wanted, at + 1)) {
    const text = bytes.toString("utf8", bytes.lastIndexOf(ROW_START, at), bytes.indexOf("\n", at) + 1);
    yield* parseRows(home, text).filter(({ id }) => id.startsWith(prefix));
  }
}

/** The rows of a stretch of the index that starts at a row. */
export function parseRows(home: Home, text: string): IndexedRow[] {
  const rows: IndexedRow[] = [];
  const pattern = new RegExp(ROW, "g");
  // Not iterated or destructured: this runs for every row, long before the optimiser has seen it.
  for (let row = pattern.exec(text); row; row = pattern.exec(text)) {
    if (crc32(row[1] ?? "") !== Number(row[10])) {
      throw indexDamaged(home, "a row does not match its checksum");
    }
    rows.push({
      indexedMs: Number(row[2]),
      createdMs: Number(row[3]),
      state: row[4] as State,
      id: row[5] ?? "",
      sender: row[6] ?? "",
      receiver: row[7] ?? "",
      project: row[8],
      subject: row[9],
    });
  }
  return rows;
}

let zlib: typeof import("node:zlib") | undefined;

/** Loaded on first use, as most commands never touch the index. */
export function crc32(data: string | Uint8Array): number {
  zlib ??= process.getBuiltinModule("node:zlib");
  return zlib.crc32(data);
}

function indexDamaged(home: Home, cause: string): Q2cError {
  return new Q2cError(
    "INDEX_DAMAGED",
    `${home.path("index")} is damaged: ${cause}; "q2c recover" rebuilds it`,
    "q2c recover",
  );
}
