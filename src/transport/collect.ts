import { constants } from "node:fs";
import { conclude } from "../handoff/conclude";
import type { TurnStatus } from "../handoff/turn";
import type { Handoff } from "../ledger/handoff";
import { syncDirectory, writeDurably } from "../support/durable";
import { recordBinding } from "./binding";
import type { Context } from "./context";
import { vacate } from "./seating";
import type { TurnWatch } from "./watch";

/** Judges a turn that is over. Its text and its binding are durable before the log points at them. */
export async function collect(
  context: Context,
  handoff: Handoff,
  watch: TurnWatch,
  turn: TurnStatus,
  watched: boolean,
): Promise<void> {
  const { attempt, adapter } = watch;
  const { receipt, stderrTail } = watch.finish(turn);
  const turnTimeoutMs = 1000 * context.config.turn_timeout_s;
  const { events, text } = conclude(handoff.record, attempt, {
    now: Date.now(),
    turn,
    receipt,
    stderrTail,
    adapter,
    watched,
    turnTimeoutMs,
  });
  // Whoever else judges this turn writes the same bytes, so only a late answer may truncate the file.
  const flags = attempt.outcome ? "w" : constants.O_WRONLY | constants.O_CREAT;
  await Promise.all([
    turn.kind !== "never-started" && recordBinding(handoff.home, attempt.launch, receipt),
    text !== undefined && writeDurably(watch.turn.files.reply, text, flags),
    text !== undefined && syncDirectory(handoff.directory),
  ]);
  if (await handoff.append(events)) await vacate(context, handoff);
}
