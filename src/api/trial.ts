// `doctor --live`: what the tests show against a mock model, shown against the user's own.

import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Spending } from "../ack-gate/receipt";
import type { Outcome } from "../handoff/events";
import { Q2cError } from "../protocol/errors";
import { randomHex } from "../protocol/ids";
import { redact } from "../security/redact";
import { realPath } from "../support/real-path";
import type { Call } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import type { Report } from "./report";
import { send } from "./send";
import { trace } from "./trace";

const DEADLINE = "5m";

export interface Trial {
  /** Both turns passed, and the second remembered the first. */
  ok: boolean;
  remembered: boolean;
  turns: TrialTurn[];
  /** Why the send was refused, if it was. */
  error?: string;
}

interface TrialTurn extends Pick<Report, "request_id" | "state" | "why">, Spending {
  gates: Outcome["gates"];
  seconds: number;
}

export async function tryAgents(
  call: Call,
  names: readonly string[],
  signal: AbortSignal | undefined,
): Promise<Record<string, Trial>> {
  await (await loadContextToAct(call)).home.ensure();
  // In the home, which every path policy allows.
  const scratch = realPath(mkdtempSync(join(call.home.root, "trial-")));
  try {
    const trials = names.map(async (name) => [name, await tryAgent({ ...call, cwd: scratch }, name, signal)] as const);
    return Object.fromEntries(await Promise.all(trials));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function tryAgent(call: Call, name: string, signal: AbortSignal | undefined): Promise<Trial> {
  const word = `harbour-${randomHex(4)}`;
  const turns: TrialTurn[] = [];
  const ask = async (to: string, payload: string): Promise<Report> => {
    const startedAt = Date.now();
    const report = await send(call, { to, payload, expires: DEADLINE, timeout: "6m", signal, onAbort: "cancel" });
    const { request_id, state, why } = report;
    const { gates = {}, work } = (await trace(call, request_id)).attempts?.at(-1) ?? {};
    turns.push({
      request_id,
      state,
      why,
      gates,
      seconds: (Date.now() - startedAt) / 1000,
      usage: work?.usage,
      cost_usd: work?.cost_usd,
    });
    return report;
  };
  try {
    const first = await ask(
      name,
      `This is a test of the connection. Use no tools. Remember the word ${word}, and say OK.`,
    );
    const second =
      first.state === "ACKED" ? await ask(first.request_id, "Which word were you asked to remember?") : undefined;
    const remembered = second?.state === "ACKED" && second.reply?.includes(word) === true;
    return { ok: remembered, remembered, turns };
  } catch (error) {
    if (!(error instanceof Q2cError)) throw error;
    return { ok: false, remembered: false, turns, error: redact(error.message) };
  }
}
