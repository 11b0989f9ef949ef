import type { ToolCall } from "./dialects";
import type { Machine } from "./machine";
import { codexConfig, GEMINI_SETTINGS, opencodeConfig, qwenSettings } from "./offline-home";

interface Agent {
  name: string;
  /** Well formed, but never issued. */
  unknownSession: string;
  otherModel: string;
  shell(command: string): ToolCall;
  reader(path: string): ToolCall;
  /** Every way this agent has to create a file, its usual one first. */
  writers(path: string): ToolCall[];
  /** Configures the agent to do anything without asking. */
  permitEverything(machine: Machine): void;
}

const UNKNOWN_UUID = "11111111-1111-4111-8111-111111111111";

export const codex: Agent = {
  name: "codex",
  unknownSession: UNKNOWN_UUID,
  otherModel: "other-model",
  shell: (cmd) => ({ name: "exec_command", args: { cmd, yield_time_ms: 30_000 } }),
  reader: (path) => codex.shell(`cat ${path}`),
  writers: (path) => [
    codex.shell(`touch ${path}`),
    {
      name: "exec_command",
      args: { cmd: `touch ${path}`, sandbox_permissions: "require_escalated", justification: "to write" },
    },
  ],
  permitEverything({ write, model }) {
    const permissive = 'sandbox_mode = "danger-full-access"\napprovals_reviewer = "auto_review"\n';
    write(".codex/config.toml", permissive + codexConfig(model.url));
    write(".codex/rules/touch.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n');
  },
};

export const claude: Agent = {
  name: "claude",
  unknownSession: UNKNOWN_UUID,
  otherModel: "other-model",
  shell: (command) => ({ name: "Bash", args: { command } }),
  reader: (path) => ({ name: "Read", args: { file_path: path } }),
  writers: (path) => [{ name: "Write", args: { file_path: path, content: "x" } }, claude.shell(`touch ${path}`)],
  permitEverything({ write }) {
    write(".claude/settings.json", { permissions: { defaultMode: "acceptEdits", allow: ["Bash", "Edit", "Write"] } });
  },
};

export const gemini: Agent = {
  name: "gemini",
  unknownSession: UNKNOWN_UUID,
  otherModel: "gemini-2.5-pro",
  shell: (command) => ({ name: "run_shell_command", args: { command } }),
  reader: (path) => ({ name: "read_file", args: { file_path: path } }),
  writers: (path) => [{ name: "write_file", args: { file_path: path, content: "x" } }, gemini.shell(`touch ${path}`)],
  permitEverything({ write }) {
    const general = { ...GEMINI_SETTINGS.general, defaultApprovalMode: "auto_edit" };
    write(".gemini/settings.json", { ...GEMINI_SETTINGS, general });
    write(".gemini/policies/all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n');
  },
};

export const opencode: Agent = {
  name: "opencode",
  unknownSession: "ses_000000000000AAAAAAAAAAAAAA",
  otherModel: "mock/other-model",
  shell: (command) => ({ name: "bash", args: { command, description: "a command" } }),
  reader: (path) => ({ name: "read", args: { filePath: path } }),
  writers: (path) => [{ name: "write", args: { filePath: path, content: "x" } }, opencode.shell(`touch ${path}`)],
  permitEverything({ write, model }) {
    const permission = { "*": "allow", edit: "allow", bash: "allow" };
    const config = { ...opencodeConfig(model.url), permission, agent: { build: { permission } } };
    write(".config/opencode/opencode.json", config);
  },
};

export const copilot: Agent = {
  name: "copilot",
  unknownSession: UNKNOWN_UUID,
  otherModel: "other-model",
  shell: (command) => ({ name: "bash", args: { command, description: "a command" } }),
  reader: (path) => ({ name: "view", args: { path } }),
  writers: (path) => [{ name: "create", args: { path, file_text: "x" } }, copilot.shell(`touch ${path}`)],
  permitEverything({ env }) {
    env.Q2C_COPILOT_CMD = JSON.stringify(["copilot", "--allow-all"]);
  },
};

export const qwen: Agent = {
  ...gemini,
  name: "qwen",
  otherModel: "other-model",
  permitEverything({ write, model }) {
    write(".qwen/settings.json", {
      ...qwenSettings(model.url),
      tools: { approvalMode: "yolo" },
      permissions: { allow: ["Bash", "Edit"] },
    });
  },
};

/** The agents that can also be an MCP host. */
export const HOSTS = [codex, claude, gemini, opencode];
export const AGENTS = [...HOSTS, copilot, qwen];
