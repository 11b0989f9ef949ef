import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Argv, Command } from "../../process/launch";
import type { Access } from "../../protocol/enums";
import type { Env, Surroundings } from "../../support/surroundings";
import { userHome } from "../../support/surroundings";
import type { Adapter, Probe, TurnRequest } from "../contract";
import { probeCli } from "../probe";
import type { AdapterKind, CommonSettings } from "../settings";
import { requireUuid } from "../uuid";
import { createClaudeParser } from "./parser";

const STREAM_FLAGS = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

/** Claude Code keeps none of these with the session, so every turn repeats them. */
const ACCESS_FLAGS: Record<Access, readonly string[]> = {
  // Taking the tools away holds against any allow rule in the user's settings.
  read: ["--permission-mode", "dontAsk", "--tools", "Read,Glob,Grep", "--strict-mcp-config"],
  write: ["--permission-mode", "acceptEdits"],
  inherit: [],
};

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
    limits: [
      "read has no shell, so it cannot run git or tests",
      "a session open in a window is not locked: a handoff runs beside it, and the window does not show it",
    ],
    sessionVariable: "CLAUDE_CODE_SESSION_ID",
    strips: /^(CLAUDECODE|CLAUDE_PID|CLAUDE_CODE_(ENTRYPOINT|SESSION_ATTENDED|(CHILD|MESSAGING|STARTER)_\w+))$/,
    host: { skillsDir: () => join(claudeHome(env), "skills"), sandboxRule: () => sandboxRule(env) },
    defaultAccess: (bound) => (bound ? "inherit" : "read"),
    chooseSessionId: () => randomUUID(),
    // `--resume` reads anything else as a name to search for.
    normalizeSessionId: (id) => requireUuid(id, "a Claude Code session id"),
    command: (turn) => command(program, turn),
    parser: createClaudeParser,
    probe: (run) => probeCli(run, [...program, "--version"], { argv: [...program, "auth", "status"], read: readLogin }),
  };
}

function command(program: Argv, turn: TurnRequest): Command {
  const session = [turn.fresh ? "--session-id" : "--resume", turn.providerSessionId];
  const model = turn.model ? [`--model=${turn.model}`] : [];
  return {
    argv: [...program, ...STREAM_FLAGS, ...session, ...ACCESS_FLAGS[turn.access], ...model],
    // Otherwise `@/some/path` in a payload pulls that file into the prompt.
    env: { CLAUDE_CODE_DISABLE_FILE_MENTIONS: "1" },
    encode: (content) => `${JSON.stringify({ type: "user", uuid: turn.turnId, message: { role: "user", content } })}\n`,
  };
}

function readLogin({ exitCode }: { exitCode: number | null }): Pick<Probe, "credential" | "credentialDetail"> {
  if (exitCode === 0) return { credential: "READY", credentialDetail: "a login or key is set; it was not tried" };
  return { credential: "UNAVAILABLE", credentialDetail: "not logged in; run claude auth login" };
}

function claudeHome(env: Env): string {
  return env.CLAUDE_CONFIG_DIR || join(userHome(env), ".claude");
}

function sandboxRule(env: Env): string {
  const file = join(claudeHome(env), "settings.json");
  return `If Claude Code's sandbox is the cause, its user can add "q2c *" to sandbox.excludedCommands in ${file}`;
}
