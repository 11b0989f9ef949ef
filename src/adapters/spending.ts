import type { Spending } from "../ack-gate/receipt";

/** The spending of two stretches of one turn. */
export function addSpending(a: Spending, b: Spending): Spending {
  const sum = (x: number | undefined, y: number | undefined): number | undefined =>
    x === undefined ? y : x + (y ?? 0);
  const usage = a.usage &&
    b.usage && {
      input_tokens: a.usage.input_tokens + b.usage.input_tokens,
      cached_input_tokens: sum(a.usage.cached_input_tokens, b.usage.cached_input_tokens),
      output_tokens: a.usage.output_tokens + b.usage.output_tokens,
    };
  return { usage: usage ?? a.usage ?? b.usage, cost_usd: sum(a.cost_usd, b.cost_usd) };
}
