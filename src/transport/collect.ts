import { constants } from "node:fs";
import type { Shape } from "../ack-gate/json-reply";
import type { Receipt } from "../ack-gate/receipt";
import { commandLine } from "../adapters/host";
import { conclude } from "../handoff/conclude";
import type { Attempt } from "../handoff/record";
import type { TurnStatus } from "../handoff/turn";
import type { Handoff } from "../ledger/handoff";
import { redact } from "../security/redact";
import { syncDirectory, touchFile, writeDurably } from "../support/durable";
import { shellWord } from "../support/shell";
import { recordInSession } from "./binding";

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
  const [command, shape] = [resumeCommand(watch, receipt), await shapeOf(handoff, attempt)];
  const { events, text } = conclude(handoff.record, attempt, {
    now: Date.now(),
    turn,
    receipt,
    stderrTail,
    adapter,
    watched,
    turnTimeoutMs,
    resume: command,
    shape,
  });
  // Whoever else judges this turn writes the same bytes, so only a late answer may truncate the file.
  const flags = attempt.outcome ? "w" : constants.O_WRONLY | constants.O_CREAT;
  // Its name exists before the directory is synced.
  if (text !== undefined) touchFile(watch.turn.files.reply);
  await Promise.all([
    turn.kind !== "never-started" && recordInSession(handoff.home, attempt.launch, receipt),
    text !== undefined && writeDurably(watch.turn.files.reply, text, flags),
    text !== undefined && syncDirectory(handoff.directory),
  ]);
  if (await handoff.append(events)) await vacate(context, handoff);
}

async function shapeOf(handoff: Handoff, { leg }: Attempt): Promise<Shape | undefined> {
  const schema = leg === "request" ? handoff.schemaText() : undefined;
  return schema === undefined ? undefined : (await import("../ack-gate/shape")).compileShape(JSON.parse(schema), true);
}

function resumeCommand({ adapter, attempt: { launch } }: TurnWatch, receipt: Receipt): string | undefined {
  const id = launch.provider_session_id || receipt.announcedSessionId;
  const argv = id ? adapter.resumeArgs?.(id) : undefined;
  // A configured command may hold a key.
  return argv && `cd ${shellWord(launch.workspace)} && ${redact(commandLine(...argv))}`;
}
