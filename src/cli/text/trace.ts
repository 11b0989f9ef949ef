import type { Call } from "../../api/call";
import type { Directory } from "../../api/directory";
import { openDirectory } from "../../api/directory";
import { attemptName } from "../../handoff/attempt-files";
import type { Outcome } from "../../handoff/events";
import type { Attempt, HandoffRecord } from "../../handoff/record";
import { providerSessionOf } from "../../handoff/record";
import { printable } from "../../security/terminal";
import type { Retry } from "../../trace/answers";
import { NOT_OBSERVED, nineAnswers, UNVERIFIABLE } from "../../trace/answers";
import type { Snapshot } from "../../trace/snapshot";
import { childrenOf } from "../../trace/snapshot";
import { commandText, denialText, spendingText } from "../../trace/work-text";
import type { Invocation } from "../invocation";
import { headline, nextFor } from "./headline";
import { color, duration, fields, lines, paintState, plural, safe, sections } from "./style";
import { timelineText } from "./timeline";

const LIST_SHOWN = 10;
const STDERR_LINES = 6;

export function traceText(invocation: Invocation, call: Call, snapshot: Snapshot): string {
  const { record } = snapshot;
  return sections(
    headline(snapshot),
    answersText(snapshot, openDirectory(call)),
    timelineText(record),
    ...record.attempts.map((attempt) => attemptText(record, attempt)),
    lines(color.dim("Its files are in"), safe(snapshot.directory)),
    nextFor(invocation, snapshot),
  );
}

function answersText(snapshot: Snapshot, { long, stateOf }: Directory): string {
  const { record, events, header } = snapshot;
  const answers = nineAnswers(record, events, header.artifact_refs);
  const when = (answer: string, remark = ""): string => {
    if (answer === NOT_OBSERVED || answer === UNVERIFIABLE) return color.dim(answer);
    return `${new Date(answer).toISOString().replace("T", " ").replace("Z", " UTC")} ${color.dim(`+${duration(Date.parse(answer) - Date.parse(record.createdAt))}`)}${remark}`;
  };
  const relative = (id: string): string => {
    const state = stateOf(id);
    return state ? `${id} ${paintState(state)}` : id;
  };
  const parent = record.origin.parent_request_id;
  return fields([
    ["Who sent", safe(long(answers.who_sent))],
    ["Who received", safe(long(answers.who_received))],
    ["When delivered", when(answers.when_delivered)],
    [
      "When started",
      when(
        answers.when_started,
        events.some(({ inferred, leg }) => inferred && leg === "request") ? " (inferred from the reply)" : "",
      ),
    ],
    ["Which session", safe(answers.which_session)],
    [
      "Which artifacts",
      some(answers.which_artifacts.map(({ type, ref }) => `${type} ${safe(ref)}`)) || color.dim("none"),
    ],
    ["Which retries", some(answers.which_retries.map(retryText)) || color.dim("none")],
    [
      "What response",
      record.reply
        ? `${plural(record.reply.bytes, "byte")}, SHA-256 ${answers.what_response.slice(0, 16)}…`
        : color.dim(NOT_OBSERVED),
    ],
    [
      "When acknowledged",
      when(answers.when_acknowledged, ` by the ${record.origin.ack_by === "caller" ? "caller" : "sender"}`),
    ],
    ["Parent", parent && relative(parent)],
    ["Children", childrenOf(snapshot).map(relative).join("\n")],
  ]);
}

function retryText({ leg, manual, reason_code }: Retry): string {
  return `${leg} leg, ${manual ? "by retry-delivery" : `after ${safe(reason_code ?? "a failure")}`}`;
}

function attemptText(record: HandoffRecord, attempt: Attempt): string {
  const { launch, outcome, failure } = attempt;
  const work = outcome?.work;
  const name = attemptName(attempt);
  const ran = outcome?.ran !== "no" || outcome.exit_code !== null;
  const stderr = outcome?.stderr_tail?.split("\n").slice(-STDERR_LINES).join("\n");
  return lines(
    `${color.bold(`${attempt.leg === "request" ? "Request" : "Result"} turn ${attempt.number}`)} ${color.dim(safe(`${launch.adapter} ${providerSessionOf(attempt)}, access ${launch.access}`))}`,
    fields(
      [
        ["Gates", gatesText(outcome)],
        ["Exit", outcome && ran ? String(outcome.exit_code ?? "no status") : undefined],
        ["Why", failure?.why === record.failure?.why ? undefined : failure?.why && safe(failure.why)],
        ["Stderr", stderr && printable(stderr)],
        ["Commands", latest((work?.commands ?? []).map((command) => safe(commandText(command))))],
        ["Changed", some((work?.files ?? []).map(safe))],
        ["Refused", some((work?.denied ?? []).map((denial) => safe(denialText(denial))))],
        ["Tokens", spendingText(work ?? { usage: outcome?.usage })],
        [
          "Files",
          ran
            ? `${name}.stdin (sent), .stdout and .stderr (raw)${outcome?.unverified_sha256 ? ", .reply" : ""}`
            : undefined,
        ],
      ],
      2,
    ),
    // On a line of its own, so that it is not wrapped and can be copied.
    work?.resume && `  ${color.dim("Open it:")} ${safe(work.resume)}`,
  );
}

function gatesText(outcome: Outcome | undefined): string {
  const gates = Object.entries(outcome?.gates ?? {});
  const named = (result: string): string =>
    gates.flatMap(([name, value]) => (value === result ? [name] : [])).join(", ");
  const [passed, failed, notReached] = ["passed", "failed", "not_reached"].map(named);
  if (gates.length === 0) return color.dim("not reached");
  return lines(
    passed && `${color.green("✓ passed")} ${passed}`,
    failed && `${color.red("✗ failed")} ${failed}`,
    notReached && color.dim(`- not reached ${notReached}`),
  );
}

function some(items: readonly string[]): string {
  return lines(...items.slice(0, LIST_SHOWN), items.length > LIST_SHOWN && `and ${items.length - LIST_SHOWN} more`);
}

function latest(items: readonly string[]): string {
  return lines(
    items.length > LIST_SHOWN && `${items.length - LIST_SHOWN} earlier ones, then`,
    ...items.slice(-LIST_SHOWN),
  );
}
