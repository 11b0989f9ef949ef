import * as z from "zod/mini";
import { probeCli } from "../../probe";
import type { Confinement, Preset } from "../preset";

/**
 * Denies every tool but read, glob, grep and list, by the length of its name where it cannot be known. Denying `*`
 * and allowing those four would also lift the user's own limits on reading.
 */
const READ_RULES = Object.fromEntries(
  ["edit", "bash", "task", "?", "??", "???", "?????*"].map((pattern) => [pattern, "deny"]),
);

export const OPENCODE: Preset = {
  args: ["acp"],
  verified: "opencode 1.19.5 with a mock model; never a live model",
  limits: ["it retries a 429 or 500 in silence, so set --expires"],
  async confine({ access }, env): Promise<Confinement> {
    const table = z.optional(z.record(z.string(), z.unknown()));
    const own = env.OPENCODE_CONFIG_CONTENT && (await import("jsonc-parser")).parse(env.OPENCODE_CONFIG_CONTENT);
    const config = z.catch(z.looseObject({ agent: table, experimental: table }), {}).parse(own);
    // Otherwise a refused permission ends the turn with no answer.
    config.experimental = { ...config.experimental, continue_loop_on_deny: true };
    // An opencode agent's rules outrank the global ones, so `read` brings an agent of its own and selects it.
    const mode = access === "read" ? "q2c-read" : undefined;
    if (mode) config.agent = { ...config.agent, [mode]: { mode: "primary", permission: READ_RULES } };
    return { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) }, mode };
  },
  probe: (run, program) =>
    probeCli(run, [...program, "--version"], {
      argv: [...program, "auth", "list"],
      read: ({ stdout }) =>
        /\b[1-9]\d* (credential|environment variable)/.test(stdout)
          ? { credential: "READY", credentialDetail: "a provider's login or key is set; it was not tried" }
          : { credential: "UNKNOWN", credentialDetail: "no saved login; a provider in its config may still work" },
    }),
};
