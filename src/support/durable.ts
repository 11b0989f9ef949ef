import { randomUUID } from "node:crypto";
import {
  closeSync,
  fsync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  statSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import pLimit from "p-limit";
import { succeeds, unless } from "./errno";

export const FILE_MODE = 0o600;
const DIRECTORY_MODE = 0o700;
// A file stays open while it waits for its sync, and macOS allows a process only 256.
const withDescriptor = pLimit(32);

/** Syncs in the thread pool, where the file system can serve several syncs with one flush. */
export function syncAndClose(file: number): Promise<void> {
  return new Promise((resolve, reject) => {
    fsync(file, (error) => {
      closeSync(file);
      if (error) reject(error);
      else resolve();
    });
  });
}

const syncs = new Map<string, { running: Promise<void>; next?: Promise<void> }>();

/** Group commit: all who ask while one sync runs share the next, which starts after their changes were made. */
export async function syncDirectory(path: string): Promise<void> {
  const current = syncs.get(path);
  if (current) {
    const again = (): Promise<void> => syncDirectory(path);
    current.next ??= current.running.then(again, again);
    return current.next;
  }
  const running = syncAndClose(openSync(path, "r")).finally(() => syncs.delete(path));
  syncs.set(path, { running });
  return running;
}

/** Writes and syncs a file's content. Its name is durable once the directory is synced too. */
export async function writeDurably(
  path: string,
  data: string | Uint8Array,
  flags: string | number = "wx",
): Promise<void> {
  await withDescriptor(async () => {
    const file = openSync(path, flags, FILE_MODE);
    try {
      writeFileSync(file, data);
    } finally {
      await syncAndClose(file);
    }
  });
}

/** One write call, so that the appends of several processes never interleave. */
export function appendWhole(file: number, text: string): number {
  const written = writeSync(file, text);
  if (written < Buffer.byteLength(text)) throw shortWrite();
  return written;
}

/** Replaces a file all at once. */
export async function replaceFile(path: string, data: string | Buffer): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  await writeFileAtomic(path, data, { mode: FILE_MODE });
  // write-file-atomic neither notices a short write nor syncs the directory.
  if (statSync(path).size < Buffer.byteLength(data)) throw shortWrite();
  await syncDirectory(dirname(path));
}

/** Gives a finished file a second name, unless that name is taken. */
export function linkExclusively(from: string, to: string): boolean {
  return succeeds(["EEXIST"], () => linkSync(from, to));
}

/** A directory cannot replace one that holds something, which makes this an exclusive create. */
export function moveDirectory(from: string, to: string): boolean {
  return succeeds(["ENOTEMPTY", "EEXIST"], () => renameSync(from, to));
}

/** Creates a file whole, unless there is one. write-file-atomic can only overwrite. */
export async function createExclusively(path: string, data: string | Uint8Array): Promise<boolean> {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await writeDurably(draft, data, "w");
    const created = linkExclusively(draft, path);
    await syncDirectory(dirname(path));
    return created;
  } finally {
    removeFile(draft);
  }
}

export function makeDirectory(path: string): void {
  // Not `recursive`: Node then reports a read-only or full disk as ENOENT.
  if (exists(path)) return;
  makeDirectory(dirname(path));
  unless(["EEXIST"], () => mkdirSync(path, { mode: DIRECTORY_MODE }));
}

export function touchFile(path: string): void {
  closeSync(openSync(path, "a", FILE_MODE));
}

export function removeFile(path: string): void {
  unless(["ENOENT"], () => unlinkSync(path));
}

/** Unlike `existsSync`, this throws for a path it may not look at, so that "unreadable" never reads as "none". */
export function exists(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false }) !== undefined;
}

export function isDirectory(path: string): boolean {
  return unless(["ENOENT", "ENOTDIR"], () => statSync(path).isDirectory()) ?? false;
}

function shortWrite(): Error {
  return Object.assign(new Error("a write was cut short"), { code: "ENOSPC" });
}

/** A regular file's text. `undefined` if there is none, or it may not be read. */
export function readIfFile(path: string): string | undefined {
  return unless(["ENOENT", "ENOTDIR", "EACCES", "ELOOP"], () =>
    statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : undefined,
  );
}

/** The start of a file. */
export function readHead(path: string, maxBytes: number): Buffer {
  const file = openSync(path, "r");
  try {
    const bytes = Buffer.allocUnsafe(maxBytes);
    return bytes.subarray(0, readSync(file, bytes));
  } finally {
    closeSync(file);
  }
}
