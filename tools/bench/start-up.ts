import { join } from "node:path";
import type { Sandbox } from "../../tests/harness/sandbox";
import { withDoors } from "./doors";
import { emptyNode, inSandbox, medians, q2c, ratioRow } from "./measure";

const TWO_LEGS = "send --from from --to to --payload x";
const COMMANDS = [
  ["Two-leg `send` to an instant agent", TWO_LEGS, 2.25],
  ["`trace`", "trace r1", 1.6],
  ["`inspect`", "inspect r1", 1.6],
  ["`version`", "version", 1.3],
] as const;

/** `baseline` is another checkout, built, which this one's `send` should not be slower than. */
export function startUp(rounds: number, baseline: string | undefined): Promise<void> {
  return withDoors((box, doors) =>
    inSandbox(async (other) => {
      const bin = baseline && join(baseline, "bin/q2c");
      await prepare(box);
      if (bin) await prepare(other, bin);
      const [, library, mcp] = doors.send({ from: "from", to: "to", payload: "x" });
      const [empty, throughLibrary, throughMcp, ...times] = await medians(
        [
          emptyNode(box),
          library,
          mcp,
          ...COMMANDS.map(([, line]) => q2c(box, line)),
          ...(bin ? [q2c(other, TWO_LEGS, bin)] : []),
        ],
        rounds,
      );
      for (const [index, [name, , target]] of COMMANDS.entries()) ratioRow(name, times[index], empty, target);
      ratioRow("That `send` through the library", throughLibrary, empty, 0.9);
      ratioRow("That `send` through a running MCP server", throughMcp, empty, 2.25);
      if (bin) ratioRow("That `send` on the command line, against the baseline", times[0], times[COMMANDS.length], 1);
    }),
  );
}

async function prepare(box: Sandbox, bin?: string): Promise<void> {
  for (const label of ["from", "to"]) await q2c(box, `sessions create --adapter qoder --label ${label}`, bin)();
  await q2c(box, `${TWO_LEGS} --request-id r1`, bin)();
}
