import * as z from "zod/mini";
import { readIfFile } from "../../../support/durable";
import { number, optionalNumber } from "../../../support/fields";
import { ancestorsOf } from "../../../support/project";
import { probeCli } from "../../probe";
import type { Confinement, Meaning, Preset } from "../preset";
import { parseSettings } from "../settings-text";
import { textOf } from "../update-text";

const READ_ARGS = [
  "--core-tools=read_file,glob,grep_search,list_directory",
  "--exclude-tools=agent,skill,tool_call,tool_search,enter_plan_mode,exit_plan_mode,run_shell_command,edit,write_file,notebook_edit,web_fetch",
  "--allowed-mcp-server-names=q2c-allows-none",
];
const SYSTEM_SETTINGS =
  process.platform === "darwin"
    ? "/Library/Application Support/QwenCode/settings.json"
    : "/etc/qwen-code/settings.json";

const callUsage = z.lazy(() =>
  z.object({ usage: z.object({ inputTokens: number, outputTokens: number, cachedReadTokens: optionalNumber }) }),
);

export const QWEN: Preset = {
  args: ["--acp"],
  verified: "Qwen Code 0.24.4 with a mock model; never a live model",
  oldestVersion: "0.24.4",
  limits: ["it needs Node 22", "it makes model calls of its own beside the turn's"],
  needsCopies: true,
  staysInDirectory: true,
  instructions: ["QWEN.md", "AGENTS.md"],
  async confine({ access, workspace, extraFile }, _input, env): Promise<Confinement> {
    if (access === "inherit") return {};
    // It would start in the mode `auto`, in which a model approves the tool calls.
    const args = ["--approval-mode=default"];
    if (access === "write") return { args };
    // Only a folder that is not trusted has its settings ignored, and only the system's settings outrank the user's.
    const [settings, trust] = [extraFile("settings"), extraFile("trust")];
    const system = await parseSettings(readIfFile(env.QWEN_CODE_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS));
    const distrusted = ancestorsOf(workspace).map((directory) => [directory, "DO_NOT_TRUST"]);
    return {
      args: [...args, ...READ_ARGS],
      env: { QWEN_CODE_SYSTEM_SETTINGS_PATH: settings, QWEN_CODE_TRUSTED_FOLDERS_PATH: trust },
      files: {
        [settings]: JSON.stringify({
          ...system,
          security: { ...Object(system.security), folderTrust: { enabled: true } },
        }),
        [trust]: JSON.stringify(Object.fromEntries(distrusted)),
      },
    };
  },
  resumeArgs: (id) => ["--resume", id],
  probe: (run, program) => probeCli(run, [...program, "--version"]),

  interpret(update): Meaning | undefined {
    if (update.sessionUpdate === "tool_call_update") {
      const said = textOf(update);
      const status = /^Exit Code: (\d+)$/m.exec(said)?.[1];
      return {
        exitCode: status ? Number(status) : undefined,
        denied: !status && /not found in registry|declined|denied/.test(said),
      };
    }
    // An empty chunk closes each model call.
    const usage = update._meta?.usage ? callUsage.safeParse(update._meta).data?.usage : undefined;
    if (!usage) return undefined;
    const { inputTokens, cachedReadTokens, outputTokens } = usage;
    return {
      message: "ended",
      spent: {
        usage: { input_tokens: inputTokens, cached_input_tokens: cachedReadTokens, output_tokens: outputTokens },
      },
    };
  },
  stopsOnRefusal: true,
};
