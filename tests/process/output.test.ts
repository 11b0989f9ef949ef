import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { judge } from "../../src/ack-gate/judge";
import { builtInAdapters } from "../../src/adapters/registry";
import { FrameReader } from "../../src/process/output";
import { processTable, psTable } from "../../src/process/table";
import { TURN } from "../ack-gate/vendor-frames";
import { sandbox } from "../harness";

const TYPES =
  "result system assistant command_lifecycle thread.started turn.started turn.completed turn.failed item.completed item.started error".split(
    " ",
  );
const KEYS = "item message error usage result session_id thread_id is_error subtype text content errors".split(" ");

const frame = fc.tuple(
  fc.constantFrom(...TYPES),
  fc.dictionary(fc.constantFrom(...KEYS), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 5 }),
);
const piece = fc.oneof(
  fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from([...bytes, 10])),
  frame.map(([type, fields]) => Buffer.from(`${JSON.stringify({ type, ...fields })}\n`)),
);

test.each(builtInAdapters({ cwd: "/", env: {} }))(
  "$name reads arbitrary bytes the same wherever they are cut, and none of it passes",
  (adapter) => {
    const path = join(sandbox().root, "stdout");
    const read = (bytes, cuts) => {
      const parser = adapter.parser(TURN);
      const reader = new FrameReader(path, (value) => parser.frame(value));
      writeFileSync(path, "");
      [...cuts, bytes.length].forEach((end, index) => {
        appendFileSync(path, bytes.subarray(cuts[index - 1] ?? 0, end));
        reader.read(false);
      });
      reader.read(true);
      parser.finish(0, "");
      return parser.receipt;
    };
    const property = fc.property(fc.array(piece), fc.array(fc.nat(600)), fc.nat(30), (pieces, cuts, lost) => {
      const whole = Buffer.concat(pieces);
      const bytes = whole.subarray(0, Math.max(0, whole.length - lost));
      const receipt = read(
        bytes,
        cuts.toSorted((a, b) => a - b),
      );
      expect(receipt).toEqual(read(bytes, []));
      expect(
        judge(receipt, 0, {
          leg: "request",
          nonce: "n",
          providerSessionId: "s",
          terminalEvidence: adapter.terminalEvidence,
        }).failure,
      ).toBeDefined();
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  },
);

test("the process table that macOS reads through ps agrees with this system's", () => {
  const { pid } = sandbox().spawn("/bin/sh", ["-c", "sleep 600; :", "a-mark"]).child;
  expect(psTable.row(pid)).toMatchObject({
    group: processTable.row(pid).group,
    zombie: false,
    start: expect.stringMatching(/^\w+$/),
  });
  expect(psTable.commandLine(pid)).toContain("a-mark");
  expect(psTable.row(4_000_000)).toBeUndefined();
});
