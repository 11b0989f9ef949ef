import { existsSync } from "node:fs";
import { join } from "node:path";
import { userHome } from "../../../support/surroundings";
import type { Probe } from "../../contract";
import { commandLine, sharedSkillsDir } from "../../host";
import { probeCli } from "../../probe";
import { directoriesBeyond } from "../../readable";
import type { Confinement, Meaning, Preset } from "../preset";
import { textOf } from "../update-text";

// It only denies, so that the user's own limits on reading still hold. A rule with a pattern leaves its tools in
// sight, and Gemini CLI reports a refused call only for a tool that it has offered.
const READ_POLICY = `
[[rule]]
toolName = ["write_file", "replace", "run_shell_command"]
argsPattern = "."
decision = "deny"
priority = 999

[[rule]]
toolName = ["save_memory", "invoke_agent", "activate_skill", "enter_plan_mode", "web_fetch", "discovered_tool_*"]
decision = "deny"
priority = 999

[[rule]]
toolName = "*"
mcpName = "*"
decision = "deny"
priority = 999
`;

export const GEMINI: Preset = {
  args: ["--acp"],
  verified: "Gemini CLI 0.72.0 with a mock model; never a live model",
  oldestVersion: "0.72.0",
  limits: ["a session resumes only in the directory where it began"],
  needsCopies: true,
  staysInDirectory: true,
  instructions: ["GEMINI.md", "AGENTS.md"],
  confine({ access, workspace, extraFile }, { readable }, env): Confinement {
    // It splits this flag's value at commas. A file in such a directory is read from its copy.
    const granted = directoriesBeyond(workspace, readable).filter((directory) => !directory.includes(","));
    const args = granted.map((directory) => `--include-directories=${directory}`);
    if (access === "inherit") return { args };
    args.push("--approval-mode", "default");
    if (access === "write") return { args };
    // An admin policy outranks the user's settings and policies, and Gemini CLI takes one only as a file.
    const policy = extraFile("toml");
    const home = join(env.GEMINI_CLI_HOME || userHome(env), ".gemini");
    return {
      args: [...args, "--admin-policy", policy],
      files: { [policy]: READ_POLICY },
      // In a trusted folder it starts the checkout's hooks and MCP servers.
      env: { GEMINI_CLI_TRUST_WORKSPACE: "false" },
      // Without trust, it finds the key in its user's own `.env` only when it starts beside that file.
      startIn: existsSync(join(home, ".env")) ? home : undefined,
    };
  },
  resumeArgs: (id) => ["--resume", id],
  host: (env) => ({
    skillsDir: () => sharedSkillsDir(env),
    // It keeps every variable that looks like a key from a server, unless the registration names it.
    mcpRegistration: (argv, variables) => ({
      command: commandLine(
        ...["gemini", "mcp", "add", "--scope", "user"],
        ...variables.filter((name) => /KEY|TOKEN/.test(name)).flatMap((name) => ["-e", `${name}=$${name}`]),
        ...["q2c", argv[0] ?? "", "--", ...argv.slice(1)],
      ),
      note: "For gemini -p, where nobody can approve a call, also pass --trust to that command.",
    }),
    loginVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
  }),
  interpret(update): Meaning | undefined {
    // It follows each model call, and is the only boundary when the call's tool does not exist.
    if (update.sessionUpdate === "usage_update") return { message: "ended" };
    if (update._meta?.retry && update.sessionUpdate === "agent_thought_chunk")
      return { message: "abandoned", trouble: "Reconnecting: the model's stream was interrupted" };
    const denied =
      update.sessionUpdate === "tool_call_update" && /denied by policy|^Path not in workspace/.test(textOf(update));
    return { denied };
  },
  async probe(run, program, env): Promise<Probe> {
    const probe = await probeCli(run, [...program, "--version"]);
    // Gemini CLI has no command that shows its login.
    if (!probe.found || !env.GEMINI_API_KEY) return probe;
    return { ...probe, credential: "READY", credentialDetail: "GEMINI_API_KEY is set; it was not tried" };
  },
};
