import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod/mini";
import { Journal, sealLines } from "../../src/ledger/journal";
import { sandbox } from "../harness";

const schema = z.object({ text: z.string() });
const entries = fc.array(fc.record({ text: fc.oneof(fc.string({ unit: "grapheme" }), fc.constant('{"seq":1}\n')) }), {
  minLength: 2,
  maxLength: 6,
});
const options = { seed: 2, numRuns: 300 };

function journalIn(path, bytes) {
  writeFileSync(path, bytes);
  const journal = new Journal(path, schema);
  journal.refresh();
  return journal;
}

test("a log cut anywhere after its first line reads as its whole lines, and can be appended to", async () => {
  const path = join(sandbox().root, "log");
  const property = fc.asyncProperty(entries, fc.nat(), async (bodies, at) => {
    const bytes = Buffer.from(sealLines(bodies).text);
    const first = bytes.indexOf(10) + 1;
    const cut = bytes.subarray(0, first + (at % (bytes.length - first)));
    const whole = bodies.slice(0, cut.filter((byte) => byte === 10).length);
    const journal = journalIn(path, cut);
    expect(journal.entries).toEqual(whole);
    expect(await journal.append([{ text: "next" }])).toBe(true);
    const again = new Journal(path, schema);
    again.refresh();
    expect(again.entries).toEqual([...whole, { text: "next" }]);
  });
  await fc.assert(property, options);
});

test("any changed byte before the last newline is damage", () => {
  const path = join(sandbox().root, "log");
  const property = fc.property(entries, fc.nat(), fc.integer({ min: 1, max: 255 }), (bodies, at, flip) => {
    const bytes = Buffer.from(sealLines(bodies).text);
    const index = at % (bytes.length - 1);
    bytes[index] ^= flip;
    expect(() => journalIn(path, bytes)).toThrow(/is damaged/);
  });
  fc.assert(property, options);
});

test("arbitrary bytes are damage, and never an entry or a crash", () => {
  const path = join(sandbox().root, "log");
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => void expect(() => journalIn(path, bytes)).toThrow(/is damaged/)),
    options,
  );
});

test("a removed line is damage", () => {
  const [first, , third] = sealLines([{ text: "a" }, { text: "b" }, { text: "c" }]).text.split("\n");
  expect(() => journalIn(join(sandbox().root, "log"), `${first}\n${third}\n`)).toThrow(
    /line 2 follows a line that is missing/,
  );
});

test("of two writers that read the same end, only the first in the file counts", async () => {
  const path = join(sandbox().root, "log");
  const start = sealLines([{ text: "a" }]);
  const [head] = start.lines;
  const late = journalIn(path, start.text);
  appendFileSync(
    path,
    sealLines([{ text: "won" }], head).text + sealLines([{ text: "lost" }, { text: "lost too" }], head).text,
  );
  expect(await late.append([{ text: "stale" }])).toBe(false);
  expect(await late.append([{ text: "next" }])).toBe(true);
  expect(late.entries.map(({ text }) => text)).toEqual(["a", "won", "next"]);
});
