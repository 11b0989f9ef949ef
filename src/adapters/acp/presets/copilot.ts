import { existsSync } from "node:fs";
import { join } from "node:path";
import { projectLevels } from "../../../support/project";
import { probeCli } from "../../probe";
import type { Confinement, Meaning, Preset } from "../preset";
import { textOf } from "../update-text";

/** Copilot runs what these name even in a folder that is not trusted, and no flag turns that off. */
const EXECUTED = [
  ".github/hooks",
  ".github/copilot/settings.json",
  ".github/copilot/settings.local.json",
  ".github/extensions",
  ".github/lsp.json",
  ".github/mcp.json",
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".mcp.json",
  ".vscode/mcp.json",
];

export const COPILOT: Preset = {
  args: ["--acp"],
  verified: "Copilot CLI 1.0.102 with a mock model; never a live model",
  oldestVersion: "1.0.102",
  limits: ["read is refused in a checkout that has hooks or MCP servers for it"],
  efforts: ["none", "minimal", "low", "medium", "high", "xhigh", "max"],
  confine({ access, workspace, effort }): Confinement {
    const args = effort ? [`--reasoning-effort=${effort}`] : [];
    if (access === "inherit") return { args };
    const env = { COPILOT_ALLOW_ALL: "false" };
    if (access === "write") return { args: [...args, "--disallow-temp-dir"], env };
    const found = projectLevels(workspace)
      .flatMap((level) => EXECUTED.map((name) => join(level, name)))
      .find(existsSync);
    if (found)
      return {
        refuse: `Copilot would run what ${found} names, which read forbids; use another agent, or --access write if you trust the checkout`,
      };
    return { args: [...args, "--available-tools=view,grep,glob", "--disable-builtin-mcps"], env };
  },
  resumeArgs: (id) => [`--resume=${id}`],
  probe: (run, program) => probeCli(run, [...program, "--version"]),

  interpret(update): Meaning | undefined {
    // It comes before each model call. One that follows no tool call carries on a message that was cut at the output limit.
    if (update.sessionUpdate === "usage_update") return { message: "ended-if-notice" };
    const said = textOf(update);
    if (update.sessionUpdate === "agent_message_chunk" && /^Info: .*Retrying\.\.\.$/.test(said))
      return { message: "abandoned", trouble: said.slice("Info: ".length) };
    if (update.sessionUpdate !== "tool_call_update") return undefined;
    const status = /completed with exit code (\d+)>$/.exec(said)?.[1];
    return {
      exitCode: status ? Number(status) : undefined,
      denied: /^Tool '.+' does not exist\.|denied/.test(String(Object(update.rawOutput).message)),
    };
  },
  stopsOnRefusal: true,
  notice: /^(?:Info|Warning|(Error)): /,
};
