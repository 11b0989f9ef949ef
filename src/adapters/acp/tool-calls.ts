import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { isObject } from "../../support/schema";

/** A tool call, as far as all that the agent has sent about it describes it. */
export interface KnownCall {
  kind: string;
  title: string;
  paths: string[];
  command?: string;
  /** q2c turned down its request for permission. */
  refused?: boolean;
}

/** An update or a request for permission needs only the call's id, so the rest may have come earlier. */
export function mergeCall(known: KnownCall | undefined, update: ToolCallUpdate): KnownCall {
  const { kind, title, locations, content, rawInput } = update;
  const diffs = content?.flatMap((part) => (part.type === "diff" ? part.path : [])) ?? [];
  const paths = [...new Set([...(known?.paths ?? []), ...(locations?.map(({ path }) => path) ?? []), ...diffs])];
  const call = {
    ...known,
    kind: (kind === "other" ? known?.kind : kind) ?? known?.kind ?? "other",
    title: title ?? known?.title ?? "",
    paths,
  };
  if (call.kind !== "execute") return call;
  const typed = isObject(rawInput) && typeof rawInput.command === "string" ? rawInput.command : undefined;
  // The title is the command only for an agent that sends no input; otherwise it may be the model's description.
  return { ...call, command: typed ?? known?.command ?? (rawInput === undefined ? (title ?? undefined) : undefined) };
}
