// Prints the tables of docs/performance.md. Name parts to run only those.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { history } from "./history";
import { row } from "./measure";
import { acpx, codex } from "./peers";
import { memory, startUp } from "./start-up";
import { wide } from "./wide";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "41" },
    sizes: { type: "string", default: "10000,100000" },
    "acpx-prefix": { type: "string" },
  },
});
const rounds = Number(values.rounds);

const PARTS: Record<string, () => Promise<void>> = {
  "start-up": () => startUp(rounds),
  codex: () => codex(Math.ceil(rounds / 2)),
  acpx: () => acpx(Math.ceil(rounds / 2), values["acpx-prefix"]),
  memory,
  history: () => history(rounds, values.sizes.split(",").map(Number)),
  wide,
};

async function main(): Promise<void> {
  const unknown = positionals.find((name) => !(name in PARTS));
  if (unknown) throw new Error(`no part "${unknown}"; there are ${Object.keys(PARTS).join(", ")}`);
  console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} × ${cpus()[0].model}\n`);
  row("Work", "Measured", "Target", "");
  row("---", "---", "---", "---");
  for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) await PARTS[name]();
}

void main();
