import { mustLookUp } from "../ledger/lookup";
import { usage } from "../protocol/errors";
import { text } from "../support/fields";
import { continueInBackground } from "../transport/background";
import type { Call, Context } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import { enqueue } from "../transport/intake/enqueue";
import type { Order } from "../transport/intake/order";
import { Preparer } from "../transport/intake/prepare";
import type { Piped } from "./input";
import { callback, checkId, checkOptions, timeoutMsOf } from "./options";
import { OrderReader } from "./order";
import type { Report } from "./report";
import type { MessageOptions, WaitingOptions } from "./send-options";
import { MESSAGE, WAITING, waits } from "./send-options";
import type { Taken, Wait, WaitControls } from "./wait";
import { reportWithoutWaiting, WAIT_CONTROLS, waitForReply } from "./wait";

const SEND = { to: text, ...MESSAGE, ...WAITING };

/** The flags of `send`, in camel case. `wait: false` is `--no-wait`. */
export type SendOptions = { to: string } & MessageOptions & WaitingOptions & WaitControls & Piped;
export type JoinOptions = Omit<WaitingOptions, "wait"> & WaitControls;

/** What only q2c's own doors ask of a send. */
export interface SendExtras {
  joinsRunning?: boolean;
  /** Gives the warnings that the door has for this send, once its input has been read. */
  warn?(order: Order): string[];
  /** Called once the handoff is stored. */
  onStored?(): void;
}

export async function send(call: Call, options: SendOptions, extras: SendExtras = {}): Promise<Report> {
  checkOptions({ ...SEND, ...WAIT_CONTROLS, stdin: callback, onSilence: callback }, options);
  const context = await loadContextToAct(call);
  const timeoutMs = timeoutMsOf(context, options.timeout);
  const order = await readOrder(context, options, timeoutMs);
  const preparer = new Preparer(context, {
    waits: waits(options),
    detach: options.detach,
    joinsRunning: extras.joinsRunning,
  });
  const prepared = await preparer.prepare(order);
  options.signal?.throwIfAborted();
  const taken = {
    ...(await enqueue(context, prepared)),
    warnings: [...(extras.warn?.(order) ?? []), ...prepared.warnings],
  };
  extras.onStored?.();
  return carryOn(context, taken, { ...options, timeoutMs });
}

export async function joinHandoff(call: Call, id: string, options: JoinOptions = {}): Promise<Report> {
  checkOptions({ timeout: WAITING.timeout, detach: WAITING.detach, ...WAIT_CONTROLS }, options);
  const context = await loadContextToAct(call);
  const timeoutMs = timeoutMsOf(context, options.timeout);
  const stored = await mustLookUp(context.home, checkId(id));
  return carryOn(context, { status: "joined", stored }, { ...options, timeoutMs });
}

export function readOrder(
  call: Call,
  options: MessageOptions & Piped & { to: string },
  timeoutMs: number,
): Promise<Order> {
  if (options.payload === undefined && options.payloadFile === undefined)
    throw usage('send needs a message: "TEXT", --payload TEXT or --payload-file FILE');
  return new OrderReader(call, options, timeoutMs).read(options);
}

async function carryOn(context: Context, taken: Taken, options: WaitingOptions & Wait): Promise<Report> {
  if (waits(options)) return waitForReply(context, taken, options);
  const { report, inFlight } = reportWithoutWaiting(context, taken);
  if (options.detach) await continueInBackground(context, inFlight);
  await options.deliver?.(report);
  return report;
}
