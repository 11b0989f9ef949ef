import type { Work } from "../handoff/events";
import type { Attempt, HandoffRecord } from "../handoff/record";
import { attemptResult } from "./spans";
import { commandText, denialText, spendingText } from "./work-text";

const MAX_LABEL_CHARS = 120;
const COMMANDS_SHOWN = 5;

/** A sequence diagram of the handoff. `nameOf` gives a session's name as people know it. */
export function toMermaid(record: HandoffRecord, nameOf: (sessionId: string) => string): string {
  const { origin, reply, failure, state } = record;
  const callerLeg = state === "ACKED" && origin.ack_by === "caller" ? ["Q-->>S: reply on stdout"] : [];
  const importedReply =
    reply && record.attempts.every(({ leg }) => leg !== "request") ? [`R-->>Q: reply, ${reply.bytes} bytes`] : [];
  const lines = [
    `participant S as ${literal(nameOf(origin.sender))}`,
    "participant Q as q2c",
    `participant R as ${literal(nameOf(origin.receiver))}`,
    `S->>Q: ${literal(`${origin.handoff_type} ${origin.request_id}`)}`,
    ...importedReply,
    ...record.attempts.flatMap((attempt) => attemptLines(record, attempt)),
    ...callerLeg,
    `Note over S,R: ${literal([state, failure?.why].filter(Boolean).join(" - "))}`,
  ];
  return `sequenceDiagram\n${lines.map((line) => `    ${line}\n`).join("")}`;
}

function attemptLines(record: HandoffRecord, attempt: Attempt): string[] {
  const party = attempt.leg === "request" ? "R" : "S";
  const sent = `Q->>${party}: ${attempt.leg}, attempt ${attempt.number}`;
  if (!attempt.outcome) return [sent];
  const result = attemptResult(record, attempt);
  const notes = workNotes(attempt.outcome.work).map((note) => `Note over ${party}: ${literal(note)}`);
  const answer = attempt.leg === "request" ? `reply, ${record.reply?.bytes} bytes` : "ACKED";
  return [sent, ...notes, result === "passed" ? `${party}-->>Q: ${answer}` : `${party}--xQ: ${literal(result)}`];
}

function workNotes(work: Work | undefined): string[] {
  if (!work) return [];
  return [
    ...work.commands.slice(-COMMANDS_SHOWN).map(commandText),
    work.files.length > 0 && `changed ${work.files.map((file) => file.split("/").at(-1)).join(", ")}`,
    work.denied.length > 0 && `refused ${work.denied.map(denialText).join(", ")}`,
    spendingText(work),
  ].flatMap((note) => note || []);
}

/** Anything that Mermaid or its renderer could read as syntax becomes an entity code. */
function literal(text: string): string {
  const chars = [...text.replace(/[\s\p{C}]+/gu, " ").trim()];
  const shown = chars.length > MAX_LABEL_CHARS ? `${chars.slice(0, MAX_LABEL_CHARS).join("")}…` : chars.join("");
  return shown.replace(/[^\p{L}\p{N} _.,-]/gu, (char) => `#${char.codePointAt(0)};`);
}
