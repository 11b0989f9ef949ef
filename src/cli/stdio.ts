import { fstatSync, statSync, writeSync } from "node:fs";
import { errnoOf } from "../support/errno";

export const STDOUT = 1;
export const STDERR = 2;

export function isTty(fd: number): boolean {
  const stats = fstatSync(fd);
  // Loading node:tty takes longer than some whole commands.
  if (!stats.isCharacterDevice() || stats.rdev === statSync("/dev/null").rdev) return false;
  return process.getBuiltinModule("node:tty").isatty(fd);
}

/** A terminal and `/dev/null` are nothing. A program that starts q2c often gives it a socket, whether or not it writes. */
export function stdinKind(): "pipe" | "other" | "nothing" {
  const stats = fstatSync(0);
  return stats.isFIFO() ? "pipe" : stats.isFile() || stats.isSocket() ? "other" : "nothing";
}

export function terminalWidth(fd: number): number {
  return (isTty(fd) && (fd === STDOUT ? process.stdout : process.stderr).columns) || Number(process.env.COLUMNS) || 100;
}

/** Writes everything before it returns. False when the reader has gone. */
export function write(fd: number, text: string): boolean {
  const bytes = Buffer.from(text);
  for (let done = 0; done < bytes.length; ) {
    try {
      done += writeSync(fd, bytes, done);
    } catch (error) {
      if (fd === STDERR && errnoOf(error) !== "EAGAIN") return false;
      if (errnoOf(error) === "EPIPE" || errnoOf(error) === "ECONNRESET") return false;
      if (errnoOf(error) !== "EAGAIN") throw error;
      pauseBriefly();
    }
  }
  return true;
}

/** For a descriptor that another process has made non-blocking. */
export function pauseBriefly(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
}
