import { createHash } from "node:crypto";
import { closeSync, openSync, readdirSync, readlinkSync, readSync, statSync } from "node:fs";
import { sha256 } from "../protocol/ids";
import { isCredentialName } from "../security/paths";

const CHUNK_BYTES = 1024 * 1024;
const SETTLED_MS = 2000;
const LEFT_OUT = /^(?:\.git|node_modules|__pycache__|\.cache|\.\w+_cache|\.DS_Store)$/;

let chunk: Buffer | undefined;

export interface Measure {
  digest: string;
  size_bytes: number;
}

/** The large files that one call has hashed, by inode and time of change. */
export type Measures = Map<string, Measure>;

/** A send measures its artifacts when it is stored and again at the launch; a large, settled file is read only once. */
export function measureFile(path: string, measured: Measures): Measure {
  const { dev, ino, size, ctimeMs } = statSync(path);
  // A file changed just now could change again without its time showing it.
  if (size < CHUNK_BYTES || Date.now() - ctimeMs < SETTLED_MS) return hashFile(path);
  const version = `${dev} ${ino} ${size} ${ctimeMs}`;
  const measure = measured.get(version) ?? hashFile(path);
  measured.set(version, measure);
  return measure;
}

function hashFile(path: string): Measure {
  chunk ??= Buffer.allocUnsafeSlow(CHUNK_BYTES);
  const hash = createHash("sha256");
  const file = openSync(path, "r");
  let size_bytes = 0;
  try {
    for (let read = readSync(file, chunk); read > 0; read = readSync(file, chunk)) {
      hash.update(chunk.subarray(0, read));
      size_bytes += read;
    }
  } finally {
    closeSync(file);
  }
  return { digest: hash.digest("hex"), size_bytes };
}

/** The SHA-256 of the sorted `relative/path<TAB>sha256` rows. A symlink counts as its own text and is not followed. */
export function measurePackage(root: string): Measure {
  const rows: Buffer[] = [];
  let size_bytes = 0;
  const walk = (prefix: string): void => {
    for (const entry of readdirSync(`${root}/${prefix}`, { withFileTypes: true })) {
      const name = prefix + entry.name;
      if (LEFT_OUT.test(entry.name) || isCredentialName(entry.name)) continue;
      if (entry.isDirectory()) walk(`${name}/`);
      else if (entry.isSymbolicLink()) rows.push(Buffer.from(`${name}\t${sha256(readlinkSync(`${root}/${name}`))}`));
      else if (entry.isFile()) {
        const measure = hashFile(`${root}/${name}`);
        rows.push(Buffer.from(`${name}\t${measure.digest}`));
        size_bytes += measure.size_bytes;
      }
    }
  };
  walk("");
  // Sorted as bytes, which is by code point, whatever the language that checks it.
  return { digest: sha256(rows.sort(Buffer.compare).join("\n")), size_bytes };
}
