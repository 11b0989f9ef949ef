// The parts of a turn's work, in the words that every form uses.

import type { Spending } from "../ack-gate/receipt";
import type { Work } from "../handoff/events";

export function commandText({ command, exit_code }: Work["commands"][number]): string {
  return exit_code === null ? command : `${command} (exit ${exit_code})`;
}

export function denialText({ tool, detail }: Work["denied"][number]): string {
  return detail ? `${tool} (${detail})` : tool;
}

export function spendingText({ usage, cost_usd }: Spending): string | undefined {
  const cached = usage?.cached_input_tokens ? ` (${usage.cached_input_tokens} cached)` : "";
  const parts = [
    usage && `${usage.input_tokens} in${cached}, ${usage.output_tokens} out`,
    cost_usd && `$${cost_usd.toFixed(4)}`,
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}
