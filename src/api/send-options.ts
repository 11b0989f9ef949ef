import * as z from "zod/mini";
import { ACCESS_LEVELS } from "../protocol/enums";
import { optionalFlag, optionalText, optionalWords, text } from "../support/fields";
import type { OptionsOf } from "./options";

/** The options that say how to wait. */
export const WAITING = { timeout: optionalText, detach: optionalFlag, wait: optionalFlag };

/** How the receiver is to work. A session can have these too. */
export const MANNER = {
  model: optionalText,
  access: z.optional(z.enum(ACCESS_LEVELS)),
  effort: optionalText,
  allow: optionalWords,
};

/** What a whole batch can share. A line's own value wins. */
export const RECEIVING = {
  ...MANNER,
  /** A file's name, or the schema itself. */
  schema: z.optional(z.union([text, z.record(text, z.unknown())], "must be a file's name or a JSON Schema")),
  diff: optionalFlag,
  base: optionalText,
  attach: optionalWords,
  context: optionalWords,
};

/** What a send says, as a line of a batch can too. */
export const MESSAGE = {
  from: optionalText,
  payload: optionalText,
  payloadFile: optionalText,
  /** What the command line would be piped. */
  material: z.optional(z.union([text, z.instanceof(Uint8Array)], "must be a string or bytes")),
  type: optionalText,
  workspace: optionalText,
  repo: optionalText,
  commit: optionalText,
  artifact: optionalWords,
  idem: optionalText,
  requestId: optionalText,
  expires: optionalText,
  ...RECEIVING,
};

export type MessageOptions = Omit<OptionsOf<typeof MESSAGE>, "material"> & { material?: string | Uint8Array };
export type WaitingOptions = OptionsOf<typeof WAITING>;

export function waits({ wait = true, detach }: WaitingOptions): boolean {
  return wait && !detach;
}
