import { setImmediate as breathe } from "node:timers/promises";
import * as z from "zod/mini";
import { Q2cError } from "../protocol/errors";
import { sha256 } from "../protocol/ids";
import { text } from "../support/fields";
import type { Call, Context } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import { Preparer } from "../transport/intake/prepare";
import { DEFAULT_JOBS } from "../transport/lanes";
import type { BatchSource } from "./batch-file";
import { openBatch } from "./batch-file";
import { parseLine } from "./batch-line";
import type { Piped } from "./input";
import { asText } from "./input";
import { KeyTable } from "./key-table";
import type { Item, Many, ManyControls } from "./many";
import { MANY_CONTROLS, sendMany, stopSignalOf } from "./many";
import type { OptionsOf } from "./options";
import { checkOptions, count, timeoutMsOf } from "./options";
import { OrderReader } from "./order";
import { RECEIVING, WAITING, waits } from "./send-options";

const BATCH = {
  /** A file of JSON Lines, or else the same objects in an array. */
  batch: z.union([text, z.array(z.record(text, z.unknown()))], "must be a file's name or an array of objects"),
  jobs: count,
  ...RECEIVING,
  ...WAITING,
};

export type BatchOptions = OptionsOf<typeof BATCH> & Piped & ManyControls;

/** Checks the whole batch, and only then sends it. Calls `onDone` as each handoff comes to rest. */
export async function sendBatch(call: Call, options: BatchOptions, onDone: Many["onDone"]): Promise<void> {
  checkOptions({ ...BATCH, ...MANY_CONTROLS }, options);
  const context = await loadContextToAct(call);
  timeoutMsOf(context, options.timeout);
  const signal = stopSignalOf(options);
  const source = await openBatch(call, options.batch, { ...options, signal });
  try {
    const items = itemReader(context, source, options);
    await checkAll(source, items(), signal);
    await sendMany(context, items(), { ...options, jobs: options.jobs ?? DEFAULT_JOBS, onDone });
  } finally {
    source.close();
  }
}

function itemReader(context: Context, source: BatchSource, options: BatchOptions): () => AsyncGenerator<Item> {
  const preparer = new Preparer(context, { waits: waits(options), detach: options.detach });
  const reader = new OrderReader(context, { signal: options.signal });
  const shared = Object.fromEntries(Object.entries(options).filter(([name]) => name in RECEIVING));
  const itemOf = async (line: number, bytes: Buffer): Promise<Item | undefined> => {
    const written = asText(bytes, "it");
    if (written.trim() === "") return undefined;
    const { options: own, envelope } = await parseLine(written);
    const order = await reader.read({ ...shared, ...own }, envelope);
    return {
      line,
      draft: order.draft,
      session: await preparer.addresses.knownReceiver(order.draft),
      timeoutMs: timeoutMsOf(context, own.timeout ?? options.timeout),
      prepare: () => preparer.prepare(order).catch((error: unknown) => rethrowAt(source, line, error)),
    };
  };
  return async function* () {
    for (const [line, bytes] of source.lines()) {
      const item = await itemOf(line, bytes).catch((error: unknown) => rethrowAt(source, line, error));
      if (item) yield item;
    }
  };
}

async function checkAll(source: BatchSource, items: AsyncIterable<Item>, signal: AbortSignal): Promise<void> {
  const keys = new KeyTable();
  let checked = 0;
  for await (const { line, draft, prepare } of items) {
    const { fingerprints, terms, settle } = (await prepare()).identity;
    for (const name of [
      draft.idempotency_key && `key ${draft.idempotency_key}`,
      draft.request_id && `id ${draft.request_id}`,
    ]) {
      const first = name && keys.conflictOf(name, sha256(fingerprints[0] + settle(terms)), line);
      if (first)
        rethrowAt(
          source,
          line,
          new Q2cError("IDEMPOTENCY_CONFLICT", `line ${first} has the same ${name} and different content`),
        );
    }
    // Nothing here waits on the system, so an abort would otherwise go unheard.
    if (++checked % 1000 === 0) await breathe();
    signal.throwIfAborted();
  }
  if (checked === 0) throw new Q2cError("BAD_ENVELOPE", `${source.name} holds no handoff`);
}

function rethrowAt({ name }: BatchSource, line: number, error: unknown): never {
  throw error instanceof Q2cError
    ? new Q2cError(error.code, `${name}, line ${line}: ${error.message}`, error.next)
    : error;
}
