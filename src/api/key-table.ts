import { sha256 } from "../protocol/ids";

const CELLS = 4;

/** The first line that used each key, and a digest of what it said. A Map would take ten times the memory. */
export class KeyTable {
  #cells = new Uint32Array(1024 * CELLS);
  #size = 0;

  /** The earlier line that has this key with other content, if there is one. `content` is a digest in hex. */
  conflictOf(key: string, content: string, line: number): number | undefined {
    const digest = sha256(key);
    const [high = 0, low = 0, said = 0] = [digest.slice(0, 8), digest.slice(8, 16), content.slice(0, 8)].map((hex) =>
      Number.parseInt(hex, 16),
    );
    const at = this.#find(high, low);
    const first = this.#cells[at + 3];
    if (first) return this.#cells[at + 2] === said ? undefined : first;
    this.#cells.set([high, low, said, line], at);
    if (++this.#size * CELLS > 0.9 * this.#cells.length) this.#grow();
    return undefined;
  }

  /** The slot of that key, else the free one where it belongs. */
  #find(high: number, low: number): number {
    const cells = this.#cells;
    let at = (high % (cells.length / CELLS)) * CELLS;
    while (cells[at + 3] && (cells[at] !== high || cells[at + 1] !== low)) at = (at + CELLS) % cells.length;
    return at;
  }

  #grow(): void {
    const old = this.#cells;
    this.#cells = new Uint32Array(Math.ceil((1.5 * old.length) / CELLS) * CELLS);
    for (let at = 0; at < old.length; at += CELLS)
      if (old[at + 3]) this.#cells.set(old.subarray(at, at + CELLS), this.#find(old[at] ?? 0, old[at + 1] ?? 0));
  }
}
