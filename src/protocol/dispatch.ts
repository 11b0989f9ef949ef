import type { Envelope } from "./envelope";
import { ACK_LINE, bindLine } from "./lines";

const SEEN_BEFORE = "If you have seen this Q2C-BIND value in such a message before, repeat your answer, not the work.";

/** What the receiver reads. The header keeps a payload that starts with `/` or `--` from being taken as a command. */
export function requestText(envelope: Envelope, nonce: string): string {
  return [
    `[q2c] Handoff ${envelope.request_id} from ${envelope.sender}. The message starts on the next line.`,
    envelope.payload,
    "[q2c] End of the message.",
    ...context(envelope),
    SEEN_BEFORE,
    "Give your whole answer in your final message, and end it with this line, on a line of its own:",
    `${bindLine(nonce)}\n`,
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
