import type { SessionUpdate } from "@agentclientprotocol/sdk";

/** The text in a chunk, or in a tool call's output. */
export function textOf(update: SessionUpdate): string {
  const content = "content" in update ? [update.content ?? []].flat() : [];
  return content
    .map((part) => (part.type === "content" ? part.content : part))
    .map((part) => (part.type === "text" ? part.text : ""))
    .join("");
}
