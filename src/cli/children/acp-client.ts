import { readFileSync, writeFileSync } from "node:fs";
import { runAcpTurn } from "../../adapters/acp/client";
import type { ClientFrame } from "../../adapters/acp/messages";
import { clientJob } from "../../adapters/acp/messages";

/** The process behind every ACP turn: the dispatched text on stdin, frames on stdout. */
export async function main([jobFile = ""]: string[]): Promise<number> {
  const print = (frame: ClientFrame): void => writeFileSync(1, `${JSON.stringify(frame)}\n`);
  return (await runAcpTurn(clientJob.parse(JSON.parse(readFileSync(jobFile, "utf8"))), readFileSync(0, "utf8"), print))
    ? 0
    : 1;
}
