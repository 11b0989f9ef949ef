import { emptyNode, inSandbox, medians, q2c, ratioRow, row, usageOf } from "./measure";

export function startUp(rounds: number): Promise<void> {
  return inSandbox(async (box) => {
    for (const adapter of ["qoder", "loopback"])
      for (const end of ["from", "to"]) await box.session(adapter, `${end}-${adapter}`);
    await q2c(box, "send --from from-qoder --to to-qoder --payload x --request-id r1")();
    const work = [
      ["`send`, two legs, Qoder adapter to a shell stand-in", "send --from from-qoder --to to-qoder --payload x", 2.2],
      ["`send`, two legs, loopback", "send --from from-loopback --to to-loopback --payload x", 4],
      ["`version`", "version", 1.3],
      ["`trace`", "trace r1", 1.45],
      ["`inspect`", "inspect r1", 1.45],
    ] as const;
    const [empty, ...times] = await medians([emptyNode(box), ...work.map(([, line]) => q2c(box, line))], rounds);
    for (const [index, [name, , target]] of work.entries()) ratioRow(name, times[index], empty, target);
  });
}

export function memory(): Promise<void> {
  return inSandbox(async (box) => {
    const waitFor = (seconds: number) => {
      box.env.AGENT_SLEEP = String(seconds);
      return usageOf(box, "send --to qoder --payload x");
    };
    await waitFor(0);
    const [brief, long] = [await waitFor(1), await waitFor(21)];
    const cpu = (100 * (long.cpu_ms - brief.cpu_ms)) / 20_000;
    row(
      "A waiting `send`",
      `${long.peak_mb.toFixed(0)} MB, ${cpu.toFixed(2)}% CPU`,
      "≤ 70 MB, < 1%",
      long.peak_mb <= 70 && cpu < 1 ? "met" : "missed",
    );
    box.agent(
      "const block = (JSON.stringify({ type: 'progress', text: 'x'.repeat(170) }) + '\\n').repeat(5000); for (let i = 0; i < 500; i++) fs.writeSync(1, block); reply('done')",
    );
    const { peak_mb, cpu_ms } = await usageOf(box, "send --to qoder --payload x");
    row(
      "500 MB of agent output",
      `${peak_mb.toFixed(0)} MB, ${(cpu_ms / 1000).toFixed(1)} s of CPU`,
      "≤ 150 MB",
      peak_mb <= 150 ? "met" : "missed",
    );
  });
}
