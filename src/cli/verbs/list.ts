import type { Call } from "../../api/call";
import type { ListOptions } from "../../api/list";
import { list } from "../../api/list";

import { FirstDamage } from "../damage";
import type { Invocation } from "../invocation";

const TABLE_ROWS = 20;

export async function run(invocation: Invocation, call: Call, flags: ListOptions): Promise<number> {
  const damage = new FirstDamage();
  const shown = invocation.format === "text" && flags.limit === undefined ? TABLE_ROWS : undefined;
  // One row more than is shown tells whether there are more.
  const limit = shown ? shown + 1 : flags.limit;
  const listing = await list(call, { ...flags, limit, onDamage: damage.onDamage });
  await invocation.print(listing, async () =>
    (await import("../text/list")).listText(invocation, call, listing.rows, shown),
  );
  damage.throwIfAny();
  return 0;
}
