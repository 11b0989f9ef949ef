import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { BIN, FIXTURES, Sandbox } from "../../tests/harness/sandbox";

export type Job = () => Promise<unknown>;

/** Runs a program to its end with its output discarded. A failure stops the benchmark. */
export async function run(argv: string[], { input, ...options }: SpawnOptions & { input?: string }): Promise<void> {
  const child = spawn(argv[0], argv.slice(1), { ...options, stdio: [input ? "pipe" : "ignore", "ignore", "ignore"] });
  child.stdin?.end(input);
  const [code] = await once(child, "exit");
  if (code !== 0) throw new Error(`${argv.join(" ").slice(0, 200)} exited with ${code}`);
}

export function q2c(box: Sandbox, line: string, bin = BIN): Job {
  return () => run([process.execPath, bin, ...line.split(" ")], { env: box.env, cwd: box.work });
}

export function emptyNode(box: Sandbox): Job {
  const script = box.write("empty.js", "");
  return () => run([process.execPath, script], { env: box.env, cwd: box.work });
}

export async function time(job: Job): Promise<number> {
  const startedAt = performance.now();
  await job();
  return performance.now() - startedAt;
}

/** The median time of each job. They take turns, so that a busy moment slows them all alike. */
export async function medians(jobs: Job[], rounds: number, warmUps = 2): Promise<number[]> {
  const times = jobs.map((): number[] => []);
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const [index, job] of jobs.entries()) times[index].push(await time(job));
  }
  return times.map((all) => all.slice(warmUps).sort((a, b) => a - b)[Math.floor(rounds / 2)]);
}

export async function usageOf(box: Sandbox, line: string, exitCode = 0): Promise<{ peak_mb: number; cpu_ms: number }> {
  const { code, error, stderr } = await box.spawn(process.execPath, [
    "-r",
    join(FIXTURES, "report-usage.cjs"),
    BIN,
    ...line.split(" "),
  ]).done;
  if (code !== exitCode) throw new Error(stderr);
  return error;
}

export async function inSandbox(use: (box: Sandbox) => Promise<void>): Promise<void> {
  const box = new Sandbox();
  box.quickAgent();
  await use(box).finally(() => box.dispose());
}

export function ms(value: number): string {
  return value < 1000 ? `${value.toFixed(value < 100 ? 1 : 0)} ms` : `${(value / 1000).toFixed(1)} s`;
}

export function row(...cells: string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function targetRow(work: string, measured: string, target: string, isMet: boolean): void {
  row(work, measured, target, isMet ? "met" : "missed");
}

/** A row for a time that has a target as a multiple of another. */
export function ratioRow(work: string, measured: number, base: number, target: number): void {
  const ratio = measured / base;
  targetRow(work, `${ratio.toFixed(2)}× (${ms(measured)} / ${ms(base)})`, `≤ ${target}×`, ratio <= target);
}
