import * as z from "zod/mini";

/** What the adapter asks of the client process, as its one argument. The text itself travels on stdin. */
export const clientJob = z.lazy(() =>
  z.object({
    argv: z.tuple([z.string()], z.string()),
    /** The session mode that holds the agent to `access`. */
    mode: z.optional(z.string()),
    cwd: z.string(),
    /** "" for a new session. */
    sessionId: z.string(),
    access: z.enum(["read", "write", "inherit"]),
    model: z.string(),
  }),
);
export type ClientJob = z.infer<typeof clientJob>;

/** What the client process prints, one a line. */
export const clientFrame = z.lazy(() =>
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("session"), id: z.string() }),
    z.object({ type: z.literal("started") }),
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({ type: z.literal("tool"), title: z.string() }),
    z.object({
      type: z.literal("stop"),
      reason: z.string(),
      usage: z.optional(z.object({ input_tokens: z.number(), output_tokens: z.number() })),
    }),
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
