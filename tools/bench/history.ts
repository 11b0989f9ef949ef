import type { Sandbox } from "../../tests/harness/sandbox";
import { emptyNode, inSandbox, medians, ms, q2c, ratioRow, row, targetRow, time, usageOf } from "./measure";

const TWO_LEGS = "send --from from --to to --payload x";
const RECEIVERS = 8;
const NAMES: Record<string, string> = {
  [TWO_LEGS]: "`send`",
  "trace first-handoff": "`trace` by id",
  "trace first-h": "`trace` by a prefix",
  trace: "`trace` of the newest",
};

/** How commands fare in one home as it grows through `sizes`, against a home with no history. */
export function history(rounds: number, sizes: number[]): Promise<void> {
  return inSandbox((young) =>
    inSandbox(async (old) => {
      for (const box of [young, old]) {
        for (const label of ["from", "to"]) await box.session("qoder", label);
        await q2c(box, `${TWO_LEGS} --request-id first-handoff`)();
        for (let index = 0; index < RECEIVERS; index++) await box.session("inproc", `r${index}`);
      }
      for (const [index, size] of sizes.entries()) {
        await grow(old, size - (sizes[index - 1] ?? 0));
        await compare(young, old, size, rounds);
      }
      await grow(young, sizes[0]);
      for (const line of ["doctor", "recover --rebuild", "expire --purge-before 0s"])
        row(`\`${line}\`, ${sizes[0].toLocaleString("en")} handoffs`, ms(await time(q2c(young, line))), "", "");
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
  const startedAt = performance.now();
  const { peak_mb } = await usageOf(box, "send --batch batch.jsonl");
  const rate = (1000 * count) / (performance.now() - startedAt);
  const measured = `${rate.toFixed(0)} a second, ${peak_mb.toFixed(0)} MB`;
  targetRow(
    `\`send --batch\`, ${count.toLocaleString("en")} lines`,
    measured,
    "≥ 400, ≤ 200 MB",
    rate >= 400 && peak_mb <= 200,
  );
}

async function compare(young: Sandbox, old: Sandbox, size: number, rounds: number): Promise<void> {
  const count = size.toLocaleString("en");
  const lines = [TWO_LEGS, "trace first-handoff", "trace first-h", "trace", "recover", "list --limit 20"];
  for (const line of lines) {
    const [none, many] = await medians([q2c(young, line), q2c(old, line)], rounds);
    ratioRow(`${NAMES[line] ?? `\`${line}\``}, ${count} old handoffs against none`, many, none, 1.15);
  }
  const [grep] = await medians([q2c(old, "list --grep absent")], 3, 1);
  row(`\`list --grep\`, ${count} handoffs`, ms(grep), "linear", "");
  const [empty, list] = await medians([emptyNode(old), q2c(old, "list")], rounds);
  ratioRow(`\`list\`, ${count} handoffs`, list, empty, (3 * size) / 10_000);
}
