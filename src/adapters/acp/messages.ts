import * as z from "zod/mini";
import { spendingSchema } from "../../handoff/events";
import { number, optionalFlag, optionalNumber, optionalText, optionalWords, text, words } from "../../support/fields";

/** What the adapter asks of the client process, in a file. The text itself travels on stdin. */
export const clientJob = z.lazy(() =>
  z.object({
    program: z.tuple([text], text),
    args: words,
    startIn: optionalText,
    preset: optionalText,
    /** The session mode that holds the agent to `access`. */
    mode: z.optional(z.string()),
    cwd: z.string(),
    /** "" for a new session. */
    sessionId: z.string(),
    access: z.enum(["read", "write", "inherit"]),
    model: text,
    /** To be set as an option of the session. */
    effort: optionalText,
    allow: words,
    readable: words,
    images: z.array(z.object({ path: text, mediaType: text })),
    reminder: text,
    reminderFile: optionalText,
  }),
);
export type ClientJob = z.infer<typeof clientJob>;

/** What the client process prints, one a line. */
export const clientFrame = z.lazy(() =>
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("session"), id: z.string() }),
    z.object({ type: z.literal("started") }),
    z.object({ type: z.literal("text"), text, id: optionalText }),
    /** The end of a message. */
    z.object({ type: z.literal("break"), abandoned: optionalFlag }),
    z.object({ type: z.literal("trouble"), text }),
    z.object({
      type: z.literal("tool"),
      title: text,
      id: optionalText,
      kind: optionalText,
      command: optionalText,
      target: optionalText,
      /** More about a call that has been announced. */
      again: optionalFlag,
    }),
    z.object({
      type: z.literal("tool-end"),
      id: text,
      exit_code: optionalNumber,
      files: optionalWords,
      denied: optionalFlag,
    }),
    /** What the whole session has cost. */
    z.object({ type: z.literal("cost"), total_usd: number }),
    z.object({ type: z.literal("stop"), reason: text, ...spendingSchema.shape, not_own: optionalWords }),
    z.object({
      type: z.literal("failure"),
      /** Before `prompt` the agent has not been sent the message. */
      step: z.enum(["setup", "resume", "prompt"]),
      message: z.string(),
      /** The JSON-RPC code, when the agent itself answered with the error. */
      code: z.optional(z.number()),
    }),
  ]),
);
export type ClientFrame = z.infer<typeof clientFrame>;
export type ClientFailure = Extract<ClientFrame, { type: "failure" }>;
