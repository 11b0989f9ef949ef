import * as z from "zod/mini";
import { word } from "../../config/schema";
import type { Command } from "../../process/launch";
import type { Access } from "../../protocol/enums";
import type { Surroundings } from "../../support/surroundings";
import { withBindProperty } from "../bound-schema";
import type { Adapter, JsonSchema, Probe, TurnInput, TurnRequest } from "../contract";
import { probeCli } from "../probe";
import type { AdapterKind, CommonSettings } from "../settings";
import { requireUuid } from "../uuid";
import { hasOwnSettings, readFlags } from "./confine";
import { codexHost } from "./host";
import { createCodexParser, DAEMON_ROUTE } from "./parser";
import { strictSchema } from "./strict-schema";

interface CodexSettings {
  sandbox_mode?: string;
}

/** Codex through `codex exec`: one model call a turn, on a new thread, a saved one or one open in a window. */
export const CODEX: AdapterKind<CodexSettings> = {
  ownSettings: () => ({ sandbox_mode: z.optional(word) }),
  create: createCodex,
};

function createCodex(name: string, settings: CommonSettings & CodexSettings, { env }: Surroundings): Adapter {
  const program = settings.cmd ?? ["codex"];
  return {
    name,
    live: true,
    terminalEvidence: true,
    showsDelivery: true,
    enforcesRead: true,
    verified: "Codex 0.177.4 with a mock model; never a live model",
    oldestVersion: "0.154.0",
    efforts: ["none", "minimal", "low", "medium", "high", "xhigh", "max"],
    limits: [
      "a message holds at most 1,048,576 characters",
      "read stays on the thread, also for its owner's later turns",
      "a thread open in a window is reached only through the shared daemon, with access inherit",
      "a turn that runs in a window outlives cancel; stop it there",
    ],
    maxInputChars: 1_048_576,
    sessionVariable: "CODEX_THREAD_ID",
    strips: /^CODEX_(SESSION_ID|TOOL_CALL_ID)$/,
    host: codexHost(env),
    program: () => program[0],
    defaultAccess: (bound) => configuredAccess(settings.sandbox_mode) ?? (bound ? "inherit" : "read"),
    // Codex reads anything else as a thread name, and silently starts a new thread when there is no such name.
    normalizeSessionId: (id) => requireUuid(id, "a Codex thread id"),
    nativeSchema(schema): JsonSchema | undefined {
      const bound = withBindProperty(schema);
      return bound && strictSchema(bound);
    },
    skippedInstructions: ({ access, workspace }) =>
      access === "read" && hasOwnSettings(workspace, env) ? ["AGENTS.override.md", "AGENTS.md"] : [],
    resumeArgs: (id) => [...program, "resume", id],
    reachesWindows: async (run) => (await run([...program, "app-server", "daemon", "version"]))?.exitCode === 0,
    async command(turn, input): Promise<Command> {
      const sandbox =
        turn.access === "read"
          ? await readFlags(program, turn.workspace, env, input.run)
          : sandboxFlags(turn, settings);
      if ("refuse" in sandbox) return sandbox;
      const files = input.schema && { [turn.extraFile("schema")]: JSON.stringify(input.schema) };
      return { argv: [...program, "exec", ...sandbox, ...turnArguments(turn, input)], files };
    },
    parser: createCodexParser,
    probe: (run) =>
      probeCli(run, [...program, "--version"], { argv: [...program, "login", "status"], read: readLogin }),
  };
}

function configuredAccess(sandboxMode: string | undefined): Access | undefined {
  if (sandboxMode === undefined) return undefined;
  if (sandboxMode === "read-only") return "read";
  return sandboxMode === "workspace-write" ? "write" : "inherit";
}

function sandboxFlags(turn: TurnRequest, { sandbox_mode: configured }: CodexSettings): string[] {
  // That sandbox runs any command, so `allow` has nothing to add.
  if (turn.access === "write") return ["--sandbox", "workspace-write"];
  // A mode wider than `write` sticks to the thread, so only a thread that q2c starts is given it.
  return configured && turn.fresh && configuredAccess(configured) === "inherit" ? ["--sandbox", configured] : [];
}

function turnArguments(turn: TurnRequest, { schema, images }: TurnInput): string[] {
  const flags = [
    "--json",
    "--skip-git-repo-check",
    ...(turn.model ? [`--model=${turn.model}`] : []),
    ...(schema ? [`--output-schema=${turn.extraFile("schema")}`] : []),
    ...images.map(({ path }) => `--image=${path}`),
  ];
  // Given after `resume`, a setting would replace all those before it.
  const effort = turn.effort ? [`--config=model_reasoning_effort="${turn.effort}"`] : [];
  if (turn.fresh) return [...effort, ...flags, "-"];
  if (turn.route === DAEMON_ROUTE)
    return [...effort, "resume", ...flags, "--remote", "unix://", turn.providerSessionId, "-"];
  // A resumed thread ignores the process's directory. One that only takes a reply stays where its owner left it.
  const place = turn.role === "receiver" || turn.pinned ? ["--cd", turn.workspace] : [];
  return [...effort, ...place, "resume", ...flags, turn.providerSessionId, "-"];
}

function readLogin({ exitCode }: { exitCode: number | null }): Pick<Probe, "credential" | "credentialDetail"> {
  return exitCode === 0
    ? { credential: "READY", credentialDetail: "logged in" }
    : { credential: "UNKNOWN", credentialDetail: "no saved login; an API key or a custom provider may still work" };
}
