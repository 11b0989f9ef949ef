import { fromJsonSchema } from "@modelcontextprotocol/server";
import * as z from "zod/mini";
import type { OptionsOf } from "../api/options";
import { MESSAGE, WAITING } from "../api/send-options";
import { optionalText, text } from "../support/fields";

/** The plain schemas are shared, so each description goes on a copy. */
function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  const copy = z.clone(schema);
  z.globalRegistry.add(copy, { description });
  return copy;
}

const id = described(text, "a request_id");
const timeout = described(WAITING.timeout, "return sooner than after 50s, such as 10s");

export const SEND_INPUT = {
  to: described(text, "an agent's name for a fresh session; a label or an earlier request_id to follow up"),
  payload: described(text, "the message; the receiver sees nothing else of your conversation"),
  idem: described(MESSAGE.idem, "a key of your own; a repeat with it never runs the agent again"),
  material: described(optionalText, "text to go with it, such as a log"),
  diff: described(MESSAGE.diff, "send the uncommitted changes"),
  base: described(MESSAGE.base, "send all changes since this branch"),
  commit: described(MESSAGE.commit, "send this git revision and its diff"),
  attach: described(MESSAGE.attach, "files or pictures to send"),
  context: described(MESSAGE.context, "earlier request_ids whose questions and replies to send"),
  access: described(MESSAGE.access, "read by default; write lets it edit the workspace"),
  allow: described(MESSAGE.allow, 'commands that it may run with write, such as "npm test"'),
  schema: described(z.optional(z.record(text, z.unknown())), "a JSON Schema for the answer"),
  expires: described(MESSAGE.expires, "stop the turn after this long, such as 20m"),
  detach: described(WAITING.detach, "return the request_id at once"),
  timeout,
  model: MESSAGE.model,
  effort: MESSAGE.effort,
  workspace: MESSAGE.workspace,
  from: MESSAGE.from,
  type: MESSAGE.type,
  repo: MESSAGE.repo,
  artifact: MESSAGE.artifact,
  requestId: MESSAGE.requestId,
};

export const JOIN_INPUT = {
  id,
  offset: described(z.optional(z.int().check(z.minimum(0))), "next_offset, for a long reply"),
  timeout,
};
export const TRACE_INPUT = { id: described(optionalText, "a request_id; this project's newest by default") };
export const CANCEL_INPUT = { id, reason: optionalText };

/** The SDK checks a call against this, so an unknown argument is refused and never ignored. */
export function inputSchema<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): ReturnType<typeof fromJsonSchema<OptionsOf<Shape>>> {
  return fromJsonSchema<OptionsOf<Shape>>(
    z.toJSONSchema(z.strictObject(shape)) as Parameters<typeof fromJsonSchema>[0],
  );
}
