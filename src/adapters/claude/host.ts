import { join } from "node:path";
import type { Env } from "../../support/surroundings";
import { userHome } from "../../support/surroundings";
import type { Host } from "../contract";
import { commandLine } from "../host";

export function claudeHost(env: Env): Host {
  const home = (): string => env.CLAUDE_CONFIG_DIR || join(userHome(env), ".claude");
  return {
    skillsDir: () => join(home(), "skills"),
    sandboxRule: () =>
      `If Claude Code's sandbox is on, it lets q2c out once "q2c *" is in sandbox.excludedCommands in ${join(home(), "settings.json")}`,
    mcpRegistration: (argv) => ({
      command: commandLine("claude", "mcp", "add", "--scope", "user", "q2c", "--", ...argv),
      note: "For claude -p, where nobody can approve a call, also pass --allowedTools mcp__q2c.",
    }),
    loginVariables: [
      "CLAUDE_CONFIG_DIR",
      "ANTHROPIC_API_KEY",
      "ANTHROPIC_AUTH_TOKEN",
      "ANTHROPIC_BASE_URL",
      "CLAUDE_CODE_OAUTH_TOKEN",
    ],
  };
}
