import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import type { Argv, Command } from "../../process/launch";
import type { Access } from "../../protocol/enums";
import { number, optionalText } from "../../support/fields";
import { tryJson } from "../../support/schema";
import type { Surroundings } from "../../support/surroundings";
import { withBindProperty } from "../bound-schema";
import type { Adapter, Probe, RunProbe, TurnInput, TurnRequest } from "../contract";
import { commandLine } from "../host";
import { probeCli } from "../probe";
import type { AdapterKind, CommonSettings } from "../settings";
import { requireUuid } from "../uuid";
import { OPEN_ELSEWHERE } from "./frames";
import { claudeHost } from "./host";
import { ClaudeParser } from "./parser";

const STREAM_FLAGS = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

/** Claude Code keeps none of these with the session, so every turn repeats them. */
const ACCESS_FLAGS: Record<Access, readonly string[]> = {
  // Taking the tools away holds against any allow rule in the user's settings.
  // The checkout's settings could run hooks, or redirect the model call.
  read: [
    "--permission-mode",
    "dontAsk",
    "--tools",
    "Read,Glob,Grep",
    "--strict-mcp-config",
    "--setting-sources",
    "user",
  ],
  write: ["--permission-mode", "acceptEdits"],
  inherit: [],
};

const VARIABLES = {
  // Otherwise `@/some/path` in a payload pulls that file into the prompt.
  CLAUDE_CODE_DISABLE_FILE_MENTIONS: "1",
  // Otherwise the turn ends while its subagents still work, and their answer comes in another.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
};

const openSessions = z.lazy(() => z.array(z.object({ sessionId: optionalText, pid: z.nullish(number) })));

/** Claude Code through `claude -p`. */
export const CLAUDE: AdapterKind = { create: createClaude };

function createClaude(name: string, settings: CommonSettings, { env }: Surroundings): Adapter {
  const program = settings.cmd ?? ["claude"];
  return {
    name,
    live: true,
    terminalEvidence: true,
    showsDelivery: true,
    enforcesRead: true,
    verified: "Claude Code 2.1.358 with a mock model; never a live model",
    oldestVersion: "2.1.220",
    efforts: ["low", "medium", "high", "xhigh", "max"],
    limits: [
      "read has no shell, so it cannot run git or tests",
      "a session that is open in a window cannot be reached",
    ],
    sessionVariable: "CLAUDE_CODE_SESSION_ID",
    strips: /^(CLAUDECODE|CLAUDE_PID|CLAUDE_CODE_(ENTRYPOINT|SESSION_ATTENDED|(CHILD|MESSAGING|STARTER)_\w+))$/,
    host: claudeHost(env),
    program: () => program[0],
    defaultAccess: (bound) => (bound ? "inherit" : "read"),
    chooseSessionId: () => randomUUID(),
    // `--resume` reads anything else as a name to search for.
    normalizeSessionId: (id) => requireUuid(id, "a Claude Code session id"),
    // Its validator knows only draft 7.
    nativeSchema: (schema) =>
      /"(?:prefixItems|unevaluated\w+|dependent\w+|m(?:in|ax)Contains|\$anchor|\$dynamic\w+|x-[\w-]+)":/.test(
        JSON.stringify(schema),
      )
        ? undefined
        : withBindProperty(schema),
    skippedInstructions: ({ access }) => (access === "read" ? ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"] : []),
    resumeArgs: (id) => [...program, "--resume", id],
    command: async (turn, input) => (await findOpenWindow(program, turn, input.run)) ?? command(program, turn, input),
    parser: (turn) => new ClaudeParser(turn),
    probe: (run) => probeCli(run, [...program, "--version"], { argv: [...program, "auth", "status"], read: readLogin }),
  };
}

/** Claude Code does not lock a session, so q2c looks before it resumes one. */
async function findOpenWindow(program: Argv, turn: TurnRequest, run: RunProbe): Promise<Command | undefined> {
  const answer = turn.fresh ? undefined : await run([...program, "agents", "--json"]);
  if (!answer) return undefined;
  const sessions = openSessions.safeParse(tryJson(answer.stdout)).data;
  if (!sessions)
    return {
      refuse: `Claude Code could not say whether the session is open in a window; upgrade it. ${answer.stderr.trim()}`,
    };
  const pid = sessions.find(({ sessionId, pid }) => pid && sessionId === turn.providerSessionId)?.pid;
  return pid
    ? { answer: () => ({ stdout: `${JSON.stringify({ type: OPEN_ELSEWHERE, pid })}\n`, exitCode: 1 }) }
    : undefined;
}

function command(program: Argv, turn: TurnRequest, input: TurnInput): Command {
  const [settingsFile, reminderFile] = [turn.extraFile("settings"), turn.extraFile("reminder")];
  const settings = {
    permissions: {
      allow: [
        ...input.readable.flatMap(readRules),
        ...turn.allow.flatMap((words) => [`Bash(${words})`, `Bash(${words} *)`]),
      ],
    },
    // A system prompt that changed with each turn would void the session's prompt cache.
    hooks: {
      SessionStart: [{ matcher: "compact", hooks: [{ type: "command", command: commandLine("cat", reminderFile) }] }],
    },
  };
  return {
    argv: [
      ...program,
      ...STREAM_FLAGS,
      turn.fresh ? "--session-id" : "--resume",
      turn.providerSessionId,
      ...ACCESS_FLAGS[turn.access],
      `--settings=${settingsFile}`,
      ...(turn.model ? [`--model=${turn.model}`] : []),
      ...(turn.effort ? [`--effort=${turn.effort}`] : []),
      ...(input.schema ? [`--json-schema=${JSON.stringify(input.schema)}`] : []),
    ],
    env: VARIABLES,
    files: { [settingsFile]: JSON.stringify(settings), [reminderFile]: input.reminder },
    encode: (text) =>
      `${JSON.stringify({ type: "user", uuid: turn.turnId, message: { role: "user", content: contentOf(text, input) } })}\n`,
  };
}

/** A rule's path is a gitignore pattern, inside brackets that need escapes of their own. */
function readRules(path: string): string[] {
  const pattern = path.replace(/[\\*?[\]]/g, "\\$&").replace(/[\\()]/g, "\\$&");
  return [`Read(/${pattern})`, `Read(/${pattern}/**)`];
}

function contentOf(text: string, { images }: TurnInput): string | object[] {
  const mayMention = /(?:^|\s)@/.test(text);
  if (images.length === 0 && !mayMention) return text;
  return [
    ...images.map(({ path, mediaType }) => ({
      type: "image",
      source: { type: "base64", media_type: mediaType, data: readFileSync(path, "base64") },
    })),
    { type: "text", text },
    // Older versions ignore the variable against file mentions, and look for those in the last block only.
    ...(mayMention ? [{ type: "text", text: "[q2c] That is the whole handoff." }] : []),
  ];
}

function readLogin({ exitCode }: { exitCode: number | null }): Pick<Probe, "credential" | "credentialDetail"> {
  if (exitCode === 0) return { credential: "READY", credentialDetail: "a login or key is set; it was not tried" };
  return { credential: "UNAVAILABLE", credentialDetail: "not logged in; run claude auth login" };
}
