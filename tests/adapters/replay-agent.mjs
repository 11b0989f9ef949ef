// Stands in for a vendor's CLI: `replay-agent.mjs <directory> …` prints the next turn of <directory>/turns.json.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const [directory, ...args] = process.argv.slice(2);
// Claude Code is asked for its open sessions before one is resumed.
if (args[0] === "agents") {
  console.log("[]");
  process.exit(0);
}
const log = join(directory, "launches.jsonl");
const earlier = existsSync(log) ? readFileSync(log, "utf8").split("\n").length - 1 : 0;
const stdin = readFileSync(0, "utf8");
appendFileSync(log, `${JSON.stringify({ args, stdin, env: process.env })}\n`);

const turns = JSON.parse(readFileSync(join(directory, "turns.json"), "utf8"));
const { frames = [], stderr = "", exitCode = 0 } = turns[earlier] ?? turns.at(-1);
const values = {
  BIND: stdin.match(/Q2C-BIND: [0-9a-f]{16}/g).at(-1),
  MESSAGE: /"uuid":"(.+?)"/.exec(stdin)?.[1],
  SESSION: args.find((arg) => /^[0-9a-f-]{36}$/.test(arg)),
};
for (const frame of frames) console.log(JSON.stringify(frame).replace(/<([A-Z]+)>/g, (_, name) => values[name]));
console.error(stderr);
process.exitCode = exitCode;
