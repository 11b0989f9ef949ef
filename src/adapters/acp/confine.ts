import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import type { ClientJob } from "./messages";

/** What holds a preset to its access. Refusing permission requests is not enough: a permissive agent never asks. */
export interface Confinement {
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** The session mode to select before the prompt. */
  readonly mode?: string;
}

export async function confine({ preset, access }: ClientJob): Promise<Confinement> {
  if (preset === "gemini" && access !== "inherit") return confineGemini(access);
  return preset === "opencode" ? confineOpencode(access) : {};
}

// It only denies, so that the user's own limits on reading still hold.
const GEMINI_READ_POLICY = `
[[rule]]
toolName = ["write_file", "replace", "run_shell_command", "save_memory", "invoke_agent", "discovered_tool_*"]
decision = "deny"
priority = 999

[[rule]]
toolName = "*"
mcpName = "*"
decision = "deny"
priority = 999
`;

/** An admin policy outranks the user's settings and policies, and Gemini CLI takes one only as a file. */
function confineGemini(access: "read" | "write"): Confinement {
  const args = ["--approval-mode", "default"];
  if (access === "write") return { args };
  const directory = mkdtempSync(join(tmpdir(), "q2c-policy-"));
  process.on("exit", () => rmSync(directory, { recursive: true, force: true }));
  // A cancel must go through the handler above too.
  process.on("SIGTERM", () => process.exit(143));
  const file = join(directory, "read.toml");
  writeFileSync(file, GEMINI_READ_POLICY);
  return { args: [...args, "--admin-policy", file] };
}

/**
 * Denies every tool but read, glob, grep and list, by the length of its name where it cannot be known. Denying `*`
 * and allowing those four would also lift the user's own limits on reading.
 */
const OPENCODE_READ_RULES = Object.fromEntries(
  ["edit", "bash", "task", "?", "??", "???", "?????*"].map((pattern) => [pattern, "deny"]),
);

async function confineOpencode(access: ClientJob["access"]): Promise<Confinement> {
  const { parse } = await import("jsonc-parser");
  const table = z.optional(z.record(z.string(), z.unknown()));
  const config = z
    .looseObject({ agent: table, experimental: table })
    .parse(parse(process.env.OPENCODE_CONFIG_CONTENT || "{}"));
  // Otherwise a refused permission ends the turn with no answer.
  config.experimental = { ...config.experimental, continue_loop_on_deny: true };
  // An opencode agent's rules outrank the global ones, so `read` brings an agent of its own and selects it.
  const mode = access === "read" ? "q2c-read" : undefined;
  if (mode) config.agent = { ...config.agent, [mode]: { mode: "primary", permission: OPENCODE_READ_RULES } };
  return { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) }, mode };
}
