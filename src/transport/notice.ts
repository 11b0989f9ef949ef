import * as z from "zod/mini";
import { commandFrom } from "../config/schema";
import type { NewEvent, TraceEvent } from "../handoff/events";
import type { Handoff } from "../ledger/handoff";
import { runHelper } from "../process/run";
import { replaceFile } from "../support/durable";
import { tryJson } from "../support/schema";
import type { Context } from "./context";

const receiptSchema = z.object({ is_error: z.literal(false), subtype: z.literal("success"), rid: z.string() });

/** Writes the notice for a parked or expired handoff, runs `notification_cmd`, and records that it did. */
export async function notify(context: Context, handoff: Handoff): Promise<void> {
  const isFailure = ({ to_state }: TraceEvent): boolean => to_state === "DELIVERY_FAILED" || to_state === "EXPIRED";
  const failure = handoff.events.findLast(isFailure);
  if (!failure) return;
  const { to_state: state, at, leg, failure_class = "UNKNOWN", reason_code, why } = failure;
  const { request_id, sender, receiver, payload_sha256 } = handoff.record.origin;
  const file = handoff.path("notice.json");
  const notice = { request_id, state, at, leg, failure_class, reason_code, why, sender, receiver, payload_sha256 };
  await replaceFile(file, `${JSON.stringify(notice, null, 2)}\n`);
  const problem = await runNotifier(context, { request_id, note_file: file, failure_class });
  const event: NewEvent = { ev: "failure_notified", failure_class, delivered: problem === undefined, note: problem };
  // A handoff that expired meanwhile owes a notice of its own.
  await handoff.update((record) =>
    record.noticeOwed && handoff.events.findLast(isFailure) === failure ? event : undefined,
  );
}

/** Why the notice does not count as delivered, if it does not. */
async function runNotifier(
  { home, config, cwd, env: inherited }: Context,
  values: Record<"request_id" | "note_file" | "failure_class", string>,
): Promise<string | undefined> {
  if (!config.notification_cmd) return "no notification_cmd is set";
  const fill = (word: string): string =>
    word.replace(/\{(request_id|note_file|failure_class)\}/g, (_, name: keyof typeof values) => values[name]);
  const [program, ...args] = commandFrom(home.root, config.notification_cmd);
  const env = {
    ...inherited,
    Q2C_NOTIFY_RID: values.request_id,
    Q2C_NOTIFY_FILE: values.note_file,
    Q2C_NOTIFY_CLASS: values.failure_class,
  };
  const result = await runHelper(
    [program, ...args.map(fill)],
    { cwd, env },
    { timeoutMs: 1000 * config.notify_timeout_s },
  );
  if (!result) return "notification_cmd could not be started";
  if (result.exitCode !== 0)
    return `notification_cmd ${result.exitCode === null ? "timed out" : `exited with status ${result.exitCode}`}`;
  const last = result.stdout.split("\n").findLast((line) => line.trimStart().startsWith("{")) ?? "";
  return receiptSchema.safeParse(tryJson(last)).data?.rid === values.request_id
    ? undefined
    : "notification_cmd printed no receipt for this handoff";
}
