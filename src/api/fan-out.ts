import * as z from "zod/mini";
import { sha256, validateId } from "../protocol/ids";
import { words } from "../support/fields";
import type { Call } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import { Preparer } from "../transport/intake/prepare";
import type { Piped } from "./input";
import type { Item, Many, ManyControls } from "./many";
import { MANY_CONTROLS, sendMany, stopSignalOf } from "./many";
import { checkOptions, timeoutMsOf } from "./options";
import type { SendExtras } from "./send";
import { readOrder } from "./send";
import type { MessageOptions, WaitingOptions } from "./send-options";
import { MESSAGE, WAITING, waits } from "./send-options";

const FAN_OUT = { to: words.check(z.minLength(1), z.maxLength(64)), ...MESSAGE, ...WAITING };

export type FanOutOptions = { to: readonly string[] } & MessageOptions & WaitingOptions & Piped & ManyControls;

/** Asks several receivers one thing at once. All get the material as it was before any of them began. */
export async function fanOut(
  call: Call,
  options: FanOutOptions,
  onDone: Many["onDone"],
  { warn }: SendExtras = {},
): Promise<void> {
  checkOptions({ ...FAN_OUT, ...MANY_CONTROLS }, options);
  const context = await loadContextToAct(call);
  const timeoutMs = timeoutMsOf(context, options.timeout);
  const signal = stopSignalOf(options);
  const order = await readOrder(context, { ...options, signal, to: options.to[0] ?? "" }, timeoutMs);
  const preparer = new Preparer(context, { waits: waits(options), detach: options.detach });
  const items: Item[] = [];
  for (const [index, receiver] of options.to.entries()) {
    const earlier = options.to.slice(0, index).filter((other) => other === receiver).length;
    const own = (id: string | undefined): string | undefined => id && idFor(id, receiver, earlier);
    const draft = {
      ...order.draft,
      receiver,
      idempotency_key: own(order.draft.idempotency_key),
      request_id: own(order.draft.request_id),
    };
    const prepared = await preparer.prepare({ ...order, draft });
    prepared.warnings.unshift(...(warn?.(order) ?? []));
    items.push({
      line: index + 1,
      draft,
      session: await preparer.addresses.knownReceiver(draft),
      timeoutMs,
      prepare: async () => prepared,
    });
  }
  await sendMany(context, items, { ...options, jobs: items.length, onDone });
}

/** By the address and not its place in the list, so that a repeat with the receivers in another order is still one. */
function idFor(id: string, address: string, earlier: number): string {
  const name = /^[\w.:+-]{1,32}$/.test(address) ? address : sha256(address).slice(0, 8);
  return validateId("the key or id with its receiver", `${id}/${name}${earlier > 0 ? `/${earlier + 1}` : ""}`);
}
