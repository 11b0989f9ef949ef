import { mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import which from "which";

const VENDOR_BIN = fileURLToPath(new URL("../node_modules/.bin", import.meta.url));
export const OLD_BIN = fileURLToPath(new URL("../old/node_modules/.bin", import.meta.url));
const NODE_22 = fileURLToPath(new URL("../node_modules/.node22/bin", import.meta.url));
const Q2C_BIN = fileURLToPath(new URL("../../../bin/q2c", import.meta.url));

export type OfflineHome = ReturnType<typeof createOfflineHome>;

/**
 * A fresh HOME, a project and an environment built from nothing, in which the pinned agents talk only to the mock
 * model at `url`. The caller removes `root`.
 */
export function createOfflineHome(url: string) {
  // Not under /tmp: Codex's sandbox may write there, and Codex sets up no helper programs for a home in it.
  const root = realpathSync(mkdtempSync("/var/tmp/q2c-"));
  const [home, project, bin, temp] = ["home", "project", "bin", "tmp"].map((name) => join(root, name));
  for (const directory of [home, project, bin, temp]) mkdirSync(directory);
  symlinkSync(process.execPath, join(bin, "node"));
  symlinkSync(Q2C_BIN, join(bin, "q2c"));
  writeFileSync(join(bin, "qwen"), `#!/bin/sh\nPATH='${NODE_22}':$PATH exec '${VENDOR_BIN}/qwen' "$@"\n`, {
    mode: 0o755,
  });
  const ripgrep = which.sync("rg", { nothrow: true });
  if (ripgrep) symlinkSync(ripgrep, join(bin, "rg"));

  /** Writes a file in the home; anything but a string is written as JSON. */
  function write(path: string, content: unknown): void {
    mkdirSync(dirname(join(home, path)), { recursive: true, mode: 0o700 });
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content), { mode: 0o600 });
  }
  write(".codex/config.toml", codexConfig(url));
  write(".codex/app-server-daemon/settings.json", { updater: { autoUpdateEnabled: false } });
  write(".gemini/settings.json", GEMINI_SETTINGS);
  write(".qwen/settings.json", qwenSettings(url));
  write(".config/opencode/opencode.json", opencodeConfig(url));

  const env: Record<string, string> = {
    HOME: home,
    PATH: [bin, VENDOR_BIN, "/usr/bin", "/bin"].join(":"),
    TMPDIR: temp,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    Q2C_LIVE: "1",
    // Qoder is never run for real, even on a machine that has it.
    Q2C_QODER_CMD: fileURLToPath(new URL("qoder-stand-in.mjs", import.meta.url)),
    ...claudeVariables(url),
    ...geminiVariables(url),
    ...opencodeVariables(url),
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_PROVIDER_BASE_URL: `${url}/copilot/v1`,
    COPILOT_MODEL: "mock-model",
    QWEN_MOCK_KEY: "dummy",
  };
  // Agents run commands in a login shell, whose system profile would bring back the machine's PATH.
  write(".bash_profile", `export PATH='${env.PATH}'\n`);
  return { root, home, project, env, write };
}

export function codexConfig(url: string): string {
  return `model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
web_search = "disabled"
chatgpt_base_url = "${url}/chatgpt/"
openai_base_url = "${url}/v1"
analytics = { enabled = false }
feedback = { enabled = false }
otel = { exporter = "none", trace_exporter = "none", metrics_exporter = "none" }
features = { plugins = false, apps = false, remote_plugin = false, daemon_auto_start = false, in_app_updates = false }

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`;
}

function claudeVariables(url: string) {
  return {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MAX_RETRIES: "0",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
  };
}

export const GEMINI_SETTINGS = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  tools: { useRipgrep: false },
  security: { auth: { selectedType: "gemini-api-key" } },
};

function geminiVariables(url: string) {
  return {
    GEMINI_API_KEY: "dummy",
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_MODEL: "gemini-2.5-flash",
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    METADATA_SERVER_DETECTION: "none",
  };
}

export function opencodeConfig(url: string) {
  const options = { baseURL: `${url}/v1`, apiKey: "dummy" };
  const models = {
    "mock-model": { modalities: { input: ["text", "image"], output: ["text"] } },
    "other-model": {},
    "mock-titles": {},
  };
  return {
    autoupdate: false,
    share: "disabled",
    model: "mock/mock-model",
    small_model: "mock/mock-titles",
    provider: { mock: { npm: "@ai-sdk/openai-compatible", options, models } },
  };
}

function opencodeVariables(url: string) {
  const features = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE"];
  return {
    OPENCODE_PURE: "1",
    npm_config_registry: url,
    ...Object.fromEntries(features.map((feature) => [`OPENCODE_DISABLE_${feature}`, "1"])),
  };
}

export function qwenSettings(url: string) {
  const generationConfig = { maxRetries: 0, modalities: { image: true } };
  const provider = (id: string) => ({ id, baseUrl: `${url}/qwen/v1`, envKey: "QWEN_MOCK_KEY", generationConfig });
  return {
    general: { enableAutoUpdate: false },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: "openai" } },
    model: { name: "mock-model" },
    modelProviders: { openai: [provider("mock-model"), provider("other-model")] },
  };
}
