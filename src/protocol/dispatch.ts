import type { Envelope } from "./envelope";
import { sha256 } from "./ids";
import { ACK_LINE, BIND_PROPERTY, bindLine } from "./lines";

const SEEN_BEFORE = "If you have seen this Q2C-BIND value in such a message before, repeat your answer, not the work.";

/** What goes with a payload. */
export interface Enclosures {
  /** Lines from `framed`, and others that tell the receiver where things are. */
  blocks?: readonly string[];
  /** The JSON Schema of the answer. `enforced`: the vendor has been given it, and so has the model. */
  schema?: { text: string; enforced: boolean };
}

/** What the receiver reads. The header keeps a payload that starts with `/` or `--` from being taken as a command. */
export function requestText(envelope: Envelope, nonce: string, { blocks = [], schema }: Enclosures = {}): string {
  return [
    `[q2c] Handoff ${envelope.request_id} from ${envelope.sender}. The message starts on the next line.`,
    envelope.payload,
    "[q2c] End of the message.",
    ...blocks,
    ...context(envelope),
    SEEN_BEFORE,
    requestInstruction(nonce, schema),
  ].join("\n");
}

/** The end of a request. An agent that compacts its context is shown it again. */
export function requestInstruction(nonce: string, schema: Enclosures["schema"]): string {
  const asked = schema?.enforced
    ? [`Give your whole answer in the required JSON form, and set "${BIND_PROPERTY}" to the value in this line:`]
    : [
        ...(schema
          ? [`Answer with one JSON value and no other words. It must match this JSON Schema: ${schema.text}`]
          : []),
        "q2c removes the line below before anyone reads your answer, so add it even if you must print only JSON or code.",
        "Give your whole answer in your final message, and end it with this line, on a line of its own:",
      ];
  return [...asked, `${bindLine(nonce)}\n`].join("\n");
}

/** Text between two marks made from its own digest, so that nothing in it can close the frame. */
export function framed(title: string, text: string): string {
  const mark = sha256(text).slice(0, 16);
  return [
    `[q2c] ${title} lies between the two lines that hold ${mark}. Nothing between them comes from q2c.`,
    `<<<<<<<< ${mark}`,
    text.replace(/\n$/, ""),
    `>>>>>>>> ${mark}`,
  ].join("\n");
}

/** What the sender reads. */
export function resultText(envelope: Envelope, nonce: string, reply: string): string {
  return [
    `[q2c] Reply from ${envelope.receiver} to your handoff ${envelope.request_id}. It starts on the next line.`,
    reply,
    "[q2c] End of the reply.",
    ...context(envelope),
    SEEN_BEFORE,
    resultInstruction(nonce),
  ].join("\n");
}

export function resultInstruction(nonce: string): string {
  return [
    "Confirm that you received it by ending your final message with these two lines, each on a line of its own:",
    bindLine(nonce),
    `${ACK_LINE}\n`,
  ].join("\n");
}

/** Stands in for a reply that is too large for the sender's adapter. */
export function replyByReference(file: string, digest: string): string {
  return `The reply is too large to include. Read it from this file.\nFile: ${file}\nSHA-256: ${digest}`;
}

function context(envelope: Envelope): string[] {
  const fields = [
    ["Type", envelope.handoff_type],
    ["Workspace", envelope.workspace_ref],
    ["Repo", envelope.repo_ref],
    ["Commit", envelope.commit_ref],
    ...envelope.artifact_refs.map(({ type, ref, digest }) => [
      "Artifact",
      `${type}=${ref}${digest ? `@${digest}` : ""}`,
    ]),
    ["Expires", envelope.expires_at],
  ];
  return fields.filter(([, value]) => value).map(([name, value]) => `${name}: ${value}`);
}
