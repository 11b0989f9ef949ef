import { readFileSync, writeFileSync } from "node:fs";
import type { LoopbackMode } from "../../config/schema";
import { answer } from "./answer";

/** The loopback agent. Its arguments come from the adapter, which has checked them. */
export async function runLoopback([mode, sessionId = "", sleepMs]: string[]): Promise<void> {
  const { stdout, exitCode } = answer(mode as LoopbackMode, sessionId, readFileSync(0, "utf8"));
  if (mode === "sleep") await new Promise((resume) => setTimeout(resume, Number(sleepMs)));
  writeFileSync(1, stdout);
  process.exitCode = exitCode;
}
