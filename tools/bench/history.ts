import type { Sandbox } from "../../tests/harness/sandbox";
import { emptyNode, inSandbox, medians, ms, q2c, ratioRow, row, time } from "./measure";

const TWO_LEGS = "send --from from --to to --payload x";
const RECEIVERS = 8;

/** How commands fare in one home as it grows through `sizes`, against a home with no history. */
export function history(rounds: number, sizes: number[]): Promise<void> {
  return inSandbox((young) =>
    inSandbox(async (old) => {
      for (const box of [young, old]) {
        for (const label of ["from", "to"]) await box.session("qoder", label);
        await q2c(box, `${TWO_LEGS} --request-id r1`)();
      }
      for (let index = 0; index < RECEIVERS; index++) await old.session("inproc", `r${index}`);
      for (const [index, size] of sizes.entries()) {
        await grow(old, size - (sizes[index - 1] ?? 0));
        await compare(young, old, size, rounds);
      }
      const count = sizes.at(-1)?.toLocaleString("en");
      for (const line of ["doctor", "recover --rebuild", "expire --purge-before 0s"])
        row(`\`${line}\`, ${count} handoffs`, ms(await time(q2c(old, line))), "", "");
    }),
  );
}

async function grow(box: Sandbox, count: number): Promise<void> {
  box.write(
    "batch.jsonl",
    Array.from({ length: count }, (_, index) =>
      JSON.stringify({ receiver: `r${index % RECEIVERS}`, payload: `job ${index}` }),
    ).join("\n"),
  );
  const rate = (1000 * count) / (await time(q2c(box, "send --batch batch.jsonl")));
  row(
    `\`send --batch\`, ${count.toLocaleString("en")} inproc`,
    `${rate.toFixed(0)} a second`,
    "≥ 400",
    rate >= 400 ? "met" : "missed",
  );
}

async function compare(young: Sandbox, old: Sandbox, size: number, rounds: number): Promise<void> {
  const count = size.toLocaleString("en");
  for (const line of [TWO_LEGS, "inspect r1", "trace r1", "recover", "list --limit 20"]) {
    const [none, many] = await medians([q2c(young, line), q2c(old, line)], rounds);
    ratioRow(
      `\`${line === TWO_LEGS ? "send" : line.replace(" r1", "")}\`, ${count} old handoffs against none`,
      many,
      none,
      1.15,
    );
  }
  const [empty, list] = await medians([emptyNode(old), q2c(old, "list")], rounds);
  ratioRow(`\`list\`, ${count} handoffs`, list, empty, (3 * size) / 10_000);
}
