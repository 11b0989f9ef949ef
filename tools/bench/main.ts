// Prints the tables of docs/performance.md. Name parts to run only those.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { history } from "./history";
import { row } from "./measure";
import { acpx, agents } from "./peers";
import { diff } from "./repository";
import { batches, waiting } from "./resources";
import { startUp } from "./start-up";
import { wide } from "./wide";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "41" },
    sizes: { type: "string", default: "10000,100000" },
    baseline: { type: "string" },
    "acpx-prefix": { type: "string" },
  },
});
const rounds = Number(values.rounds);

const PARTS: Record<string, () => Promise<void>> = {
  "start-up": () => startUp(rounds, values.baseline),
  agents: () => agents(Math.ceil(rounds / 6)),
  acpx: () => acpx(Math.ceil(rounds / 2), values["acpx-prefix"]),
  diff: () => diff(Math.ceil(rounds / 2)),
  waiting,
  batches,
  history: () => history(Math.ceil(rounds / 2), values.sizes.split(",").map(Number)),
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
