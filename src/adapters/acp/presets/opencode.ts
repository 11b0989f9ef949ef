import * as z from "zod/mini";
import { number, optionalNumber, text } from "../../../support/fields";
import { tryJson } from "../../../support/schema";
import { commandLine, sharedSkillsDir } from "../../host";
import { probeCli } from "../../probe";
import { addSpending } from "../../spending";
import type { Confinement, Meaning, Preset, Review } from "../preset";
import { parseSettings } from "../settings-text";
import { textOf } from "../update-text";

/**
 * Denies every tool but read, glob, grep and list, by the length of its name where it cannot be known. Denying `*`
 * and allowing those four would also lift the user's own limits on reading.
 */
const READ_RULES = {
  ...Object.fromEntries(["edit", "bash", "task", "?", "??", "???", "?????*"].map((pattern) => [pattern, "deny"])),
  // q2c grants only the files that the message points at.
  external_directory: "ask",
};

/** opencode runs any command without asking, so a list of allowed ones means something only if it has to ask. */
const ALLOW_RULES = { bash: "ask", task: "deny" };
const EXPORT_TIMEOUT_MS = 60_000;

const exported = z.lazy(() => {
  const tokens = z.object({
    input: number,
    output: number,
    reasoning: number,
    cache: z.object({ read: number, write: number }),
  });
  const info = z.object({
    id: text,
    time: z.object({ created: number }),
    summary: z.optional(z.unknown()),
    cost: optionalNumber,
    tokens: z.optional(tokens),
  });
  return z.object({ messages: z.array(z.object({ info })) });
});
const shellOutput = z.lazy(() => z.object({ metadata: z.object({ exit: number }) }));

export const OPENCODE: Preset = {
  args: ["acp"],
  verified: "opencode 1.19.5 with a mock model; never a live model",
  oldestVersion: "1.19.5",
  limits: [
    "it retries a 429 or 500 in silence, so set --expires",
    "a session resumes only in the directory where it began",
  ],
  efforts: "any",
  staysInDirectory: true,
  instructions: ["AGENTS.md", "CLAUDE.md"],
  async confine({ access, allow, extraFile }, _input, env): Promise<Confinement> {
    const config = await parseSettings(env.OPENCODE_CONFIG_CONTENT);
    const reminderFile = extraFile("reminder");
    config.instructions = [config.instructions ?? [], reminderFile].flat();
    // Otherwise a refused permission ends the turn with no answer.
    config.experimental = { ...Object(config.experimental), continue_loop_on_deny: true };
    // An opencode agent's rules outrank the global ones, so q2c brings an agent of its own and selects it.
    const permission = access === "read" ? READ_RULES : allow.length > 0 ? ALLOW_RULES : undefined;
    const mode = permission && `q2c-${access}`;
    if (mode) config.agent = { ...Object(config.agent), [mode]: { mode: "primary", permission } };
    // A language server, such as a linter, loads code from the checkout when a file is read.
    if (access === "read") Object.assign(config, { lsp: false, formatter: false });
    const variables = { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) };
    return {
      env: { ...variables, ...(access === "read" && { OPENCODE_DISABLE_PROJECT_CONFIG: "1" }) },
      mode,
      reminderFile,
    };
  },
  resumeArgs: (id) => ["--session", id],
  host: (env) => ({
    skillsDir: () => sharedSkillsDir(env),
    mcpRegistration: (argv) => ({ command: commandLine("opencode", "mcp", "add", "q2c", "--", ...argv) }),
  }),
  interpret(update): Meaning | undefined {
    if (update.sessionUpdate !== "tool_call_update") return undefined;
    const denied = /tried to call unavailable tool|rule which prevents you/.test(textOf(update));
    return { denied, exitCode: shellOutput.safeParse(update.rawOutput).data?.metadata.exit };
  },
  // Its compaction summary arrives as an ordinary message, and its usage covers only the last model call.
  async review([program, ...args], sessionId, sinceMs): Promise<Review | undefined> {
    const { execa } = await import("execa");
    const { stdout } = await execa(program, [...args, "export", sessionId], {
      stdin: "ignore",
      reject: false,
      timeout: EXPORT_TIMEOUT_MS,
    });
    const messages = exported.safeParse(tryJson(stdout ?? "")).data?.messages.map(({ info }) => info);
    const own = messages?.filter(({ time }) => time.created >= sinceMs);
    if (!own) return undefined;
    const spent = own.map(({ tokens, cost }) => ({
      cost_usd: cost,
      usage: tokens && {
        input_tokens: tokens.input + tokens.cache.read + tokens.cache.write,
        cached_input_tokens: tokens.cache.read,
        output_tokens: tokens.output + tokens.reasoning,
      },
    }));
    return {
      notOwn: own.filter(({ summary }) => summary === true).map(({ id }) => id),
      spent: spent.reduce(addSpending, {}),
    };
  },
  probe: (run, program) =>
    probeCli(run, [...program, "--version"], {
      argv: [...program, "auth", "list"],
      read: ({ stdout }) =>
        /\b[1-9]\d* (credential|environment variable)/.test(stdout)
          ? { credential: "READY", credentialDetail: "a provider's login or key is set; it was not tried" }
          : { credential: "UNKNOWN", credentialDetail: "no saved login; a provider in its config may still work" },
    }),
};
