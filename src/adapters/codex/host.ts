import { join } from "node:path";
import type { Env } from "../../support/surroundings";
import type { Host } from "../contract";
import { sharedSkillsDir } from "../host";
import { codexHome } from "./confine";

export function codexHost(env: Env): Host {
  return {
    skillsDir: () => sharedSkillsDir(env),
    formerSkillsDir: () => join(codexHome(env), "skills"),
    sandboxRule: () =>
      `Codex's sandbox lets q2c out once ${join(codexHome(env), "rules", "q2c.rules")} has the line prefix_rule(pattern=['q2c'], decision='allow'), and Codex has been restarted. The rule matches only a plain command, with no pipe, redirect, here-document, $(…) or leading VAR=1. For those, use MCP: q2c init --mcp codex`,
    // `codex mcp add` cannot say which variables to pass on, and Codex passes none by itself.
    mcpRegistration: ([command, ...args], variables) => ({
      file: join(codexHome(env), "config.toml"),
      text: `[mcp_servers.q2c]\ncommand = ${JSON.stringify(command)}\nargs = ${JSON.stringify(args)}\nenv_vars = ${JSON.stringify(variables)}\n`,
      note: 'For codex exec, where nobody can approve a call, also add default_tools_approval_mode = "approve".',
    }),
    mcpSessionKey: "threadId",
    loginVariables: ["CODEX_HOME", "CODEX_API_KEY", "OPENAI_API_KEY"],
  };
}
