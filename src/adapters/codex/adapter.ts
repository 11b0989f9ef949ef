import { join } from "node:path";
import * as z from "zod/mini";
import { word } from "../../config/schema";
import type { Access } from "../../protocol/enums";
import type { Env, Surroundings } from "../../support/surroundings";
import { userHome } from "../../support/surroundings";
import type { Adapter, Probe, TurnRequest } from "../contract";
import { probeCli } from "../probe";
import type { AdapterKind, CommonSettings } from "../settings";
import { requireUuid } from "../uuid";
import { createCodexParser, DAEMON_ROUTE } from "./parser";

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
    limits: [
      "a message holds at most 1,048,576 characters",
      "read stays on the thread, also for its owner's later turns",
      "a thread open in a window is reached only through the shared daemon, with access inherit",
      "a turn that runs in a window outlives cancel; stop it there",
    ],
    maxInputChars: 1_048_576,
    sessionVariable: "CODEX_THREAD_ID",
    strips: /^CODEX_(SESSION_ID|TOOL_CALL_ID)$/,
    host: { skillsDir: () => join(codexHome(env), "skills"), sandboxRule: () => sandboxRule(env) },
    defaultAccess: (bound) => configuredAccess(settings.sandbox_mode) ?? (bound ? "inherit" : "read"),
    // Codex reads anything else as a thread name, and silently starts a new thread when there is no such name.
    normalizeSessionId: (id) => requireUuid(id, "a Codex thread id"),
    command: (turn) => ({ argv: [...program, "exec", ...sandboxFlags(turn, settings), ...turnArguments(turn)] }),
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
  switch (turn.access) {
    case "read":
      // An allow rule, or a request that the automatic reviewer approves, would run outside the sandbox.
      return ["--sandbox", "read-only", "--ignore-rules", "--config", 'approvals_reviewer="user"'];
    case "write":
      return ["--sandbox", "workspace-write"];
    case "inherit":
      // A mode wider than `write` sticks to the thread, so only a thread that q2c starts is given it.
      return configured && turn.fresh && configuredAccess(configured) === "inherit" ? ["--sandbox", configured] : [];
  }
}

function turnArguments(turn: TurnRequest): string[] {
  const flags = ["--json", "--skip-git-repo-check", ...(turn.model ? [`--model=${turn.model}`] : [])];
  if (turn.fresh) return [...flags, "-"];
  const remote = turn.route === DAEMON_ROUTE ? ["--remote", "unix://"] : [];
  return ["resume", ...flags, ...remote, turn.providerSessionId, "-"];
}

function readLogin({ exitCode }: { exitCode: number | null }): Pick<Probe, "credential" | "credentialDetail"> {
  return exitCode === 0
    ? { credential: "READY", credentialDetail: "logged in" }
    : { credential: "UNKNOWN", credentialDetail: "no saved login; an API key or a custom provider may still work" };
}

function codexHome(env: Env): string {
  return env.CODEX_HOME || join(userHome(env), ".codex");
}

function sandboxRule(env: Env): string {
  const file = join(codexHome(env), "rules", "q2c.rules");
  const unless = env.Q2C_PARENT ? "; a turn that q2c runs with read access ignores that file" : "";
  return `If Codex's sandbox is the cause, its user can add the line prefix_rule(pattern=['q2c'], decision='allow') to ${file} and restart Codex${unless}`;
}
