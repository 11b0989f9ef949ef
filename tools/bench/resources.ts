import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { eventually } from "../../tests/harness/sandbox";
import { inSandbox, targetRow, usageOf } from "./measure";

export async function waiting(): Promise<void> {
  await oneSend();
  await waiters(100);
}

export async function batches(): Promise<void> {
  for (const megabytes of [15, 150]) await batch(megabytes);
}

function oneSend(): Promise<void> {
  return inSandbox(async (box) => {
    const waitFor = (seconds: number) => {
      box.env.AGENT_SLEEP = String(seconds);
      return usageOf(box, "send --to qoder --payload x");
    };
    await waitFor(0);
    const [brief, long] = [await waitFor(1), await waitFor(21)];
    const cpu = (100 * (long.cpu_ms - brief.cpu_ms)) / 20_000;
    const measured = `${long.peak_mb.toFixed(0)} MB, ${cpu.toFixed(2)}% of a core`;
    targetRow("A waiting `send`", measured, "≤ 70 MB, < 1%", long.peak_mb <= 70 && cpu < 1);
    box.agent(
      "const block = (JSON.stringify({ type: 'progress', text: 'x'.repeat(170) }) + '\\n').repeat(5000); for (let i = 0; i < 500; i++) fs.writeSync(1, block); reply('done')",
    );
    const { peak_mb, cpu_ms } = await usageOf(box, "send --to qoder --payload x");
    const used = `${peak_mb.toFixed(0)} MB, ${(cpu_ms / 1000).toFixed(1)} s of CPU`;
    targetRow("500 MB of agent output", used, "≤ 150 MB", peak_mb <= 150);
  });
}

function waiters(count: number): Promise<void> {
  return inSandbox(async (box) => {
    box.env.AGENT_SLEEP = "600";
    await box.session("qoder", "busy");
    const pids = Array.from(
      { length: count + 1 },
      () => box.start(["send", "--to", "busy", "--payload", "x"]).child.pid,
    );
    await eventually(async () => (await box.q2c("list")).json.in_flight.length > count, 120_000);
    const ticksPerSecond = Number(execFileSync("getconf", ["CLK_TCK"], { encoding: "utf8" }));
    const seconds = (): number =>
      pids
        .flatMap((pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13))
        .reduce((sum, ticks) => sum + Number(ticks) / ticksPerSecond, 0);
    // Each process collects its start-up's garbage once, some seconds in.
    await delay(20_000);
    const before = seconds();
    await delay(20_000);
    const share = (100 * (seconds() - before)) / 20;
    targetRow(`${count} sends waiting on one session`, `${share.toFixed(1)}% of a core`, "≤ 10%", share <= 10);
  });
}

/** Every line is checked and the last is refused, since sending millions of them would take hours. */
function batch(megabytes: number): Promise<void> {
  return inSandbox(async (box) => {
    const path = box.write("batch", "");
    const line = '{"receiver":"inproc","payload":"x"}\n';
    for (let written = 0; written < megabytes; written++) appendFileSync(path, line.repeat(1e6 / line.length));
    appendFileSync(path, "{}\n");
    const { peak_mb, cpu_ms } = await usageOf(box, "send --batch batch", 2);
    const used = `${peak_mb.toFixed(0)} MB, ${(cpu_ms / 1000).toFixed(1)} s of CPU`;
    targetRow(`Checking a batch of ${megabytes} MB of short lines`, used, "≤ 200 MB", peak_mb <= 200);
  });
}
