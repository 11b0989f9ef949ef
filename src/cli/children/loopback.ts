import { readFileSync, writeFileSync } from "node:fs";
import type { LoopbackMode } from "../../adapters/loopback/answer";
import { answer } from "../../adapters/loopback/answer";

/** The loopback agent. Its arguments come from the adapter, which has checked them. */
export async function main([mode, sessionId = "", sleepMs]: string[]): Promise<number> {
  const { stdout, exitCode } = answer(mode as LoopbackMode, sessionId, readFileSync(0, "utf8"));
  if (mode === "sleep") await new Promise((resume) => setTimeout(resume, Number(sleepMs)));
  writeFileSync(1, stdout);
  return exitCode;
}
