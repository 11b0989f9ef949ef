import { activityOf, awaitsCaller } from "../../handoff/record";
import { retryIsSafe } from "../../trace/answers";
import type { Snapshot } from "../../trace/snapshot";
import type { Invocation } from "../invocation";
import { causeText } from "./report";
import { ago, color, lines, nextLine, safe, stateBadge, wrap } from "./style";

/** How a handoff stands, why, and whether a retry is safe. */
export function headline(snapshot: Snapshot): string {
  const { state, since, failure, origin, driverError } = snapshot.record;
  const standing = standingOf(snapshot);
  const activity = activityOf(snapshot.record);
  return lines(
    `${stateBadge(state)} ${color.bold(origin.request_id)} ${color.dim(ago(Date.parse(since)))}`,
    failure && causeText(failure),
    failure?.why && `  ${wrap(safe(failure.why), 2)}`,
    driverError && `  ${wrap(`The q2c in the background failed: ${safe(driverError)}`, 2)}`,
    standing && `  ${wrap(standing, 2)}`,
    activity && `  ${wrap(`Last seen: ${safe(activity)}`, 2)}`,
  );
}

/** The command that moves it on, or else the one that shows more. */
export function nextFor(invocation: Invocation, { record }: Snapshot): string | undefined {
  const id = record.origin.request_id;
  if (record.state === "ACKED") return undefined;
  if (record.state === "EXPIRED" || record.state === "CANCELLED") return nextLine(invocation, "q2c send --help");
  return nextLine(
    invocation,
    record.state === "DELIVERY_FAILED" ? `q2c retry-delivery ${id}` : `q2c send --join ${id}`,
  );
}

function standingOf({ record, liveness }: Snapshot): string | undefined {
  if (record.state === "DELIVERY_FAILED") {
    if (!retryIsSafe(record)) return `${color.yellow("A retry may repeat work:")} the receiver ran, or may have.`;
    return `${color.green("A retry is safe:")} the receiver ${record.reply ? "has replied and will not run again" : "never ran"}.`;
  }
  if (awaitsCaller(record)) return "The reply is stored and waits for its caller.";
  const said = {
    alive: "It is being worked on.",
    gone: `${color.yellow("Nothing is working on it.")} Joining it collects a finished turn, and never repeats one.`,
    unknown: "It was started where this q2c cannot see its processes.",
  };
  return liveness && said[liveness];
}
