import type { Receipt, Spending } from "../ack-gate/receipt";
import type { Work } from "./events";
import type { Attempt } from "./record";

export function workOf({ launch }: Attempt, { receipt, resume }: { receipt: Receipt; resume?: string }): Work {
  const share = since(launch.fresh ? NOTHING_SPENT : (launch.totals ?? {}), receipt.totals ?? {});
  const { usage = share.usage, cost_usd = share.cost_usd } = receipt.spent;
  return { ...receipt.account.deeds(), usage, cost_usd: cost_usd && Number(cost_usd.toFixed(6)), resume };
}

const NOTHING_SPENT: Spending = {
  usage: { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0 },
  cost_usd: 0,
};

/** A total that has fallen was started afresh, and so says nothing of this turn. */
function since(before: Spending, after: Spending): Spending {
  const rise = (from: number | undefined, to: number | undefined): number | undefined =>
    from !== undefined && to !== undefined && to >= from ? to - from : undefined;
  const [input_tokens, cached_input_tokens, output_tokens] = (
    ["input_tokens", "cached_input_tokens", "output_tokens"] as const
  ).map((name) => rise(before.usage?.[name], after.usage?.[name]));
  const isWhole = input_tokens !== undefined && output_tokens !== undefined;
  return {
    usage: isWhole ? { input_tokens, cached_input_tokens, output_tokens } : undefined,
    cost_usd: rise(before.cost_usd, after.cost_usd),
  };
}
