import type { Probe } from "../../contract";
import { probeCli } from "../../probe";
import type { Confinement, Preset } from "../preset";

// It only denies, so that the user's own limits on reading still hold.
const READ_POLICY = `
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

export const GEMINI: Preset = {
  args: ["--acp"],
  verified: "Gemini CLI 0.72.0 with a mock model; never a live model",
  limits: ["a session resumes only in the directory where it began"],
  confine({ access, extraFile }): Confinement {
    if (access === "inherit") return {};
    const args = ["--approval-mode", "default"];
    if (access === "write") return { args };
    // An admin policy outranks the user's settings and policies, and Gemini CLI takes one only as a file.
    const policy = extraFile("toml");
    return { args: [...args, "--admin-policy", policy], files: { [policy]: READ_POLICY } };
  },
  async probe(run, program, env): Promise<Probe> {
    const probe = await probeCli(run, [...program, "--version"]);
    // Gemini CLI has no command that shows its login.
    if (!probe.found || !env.GEMINI_API_KEY) return probe;
    return { ...probe, credential: "READY", credentialDetail: "GEMINI_API_KEY is set; it was not tried" };
  },
};
