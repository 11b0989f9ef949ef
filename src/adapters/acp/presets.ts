import type { Probe, RunProbe } from "../contract";
import { probeCli } from "../probe";
import type { ClientJob } from "./messages";

interface Preset {
  readonly name: NonNullable<ClientJob["preset"]>;
  /** What puts the program in ACP mode. */
  readonly args: readonly string[];
  readonly verified: string;
  readonly limits: readonly string[];
  probe(run: RunProbe, program: readonly [string, ...string[]]): Promise<Probe>;
}

export const PRESETS: readonly Preset[] = [
  {
    name: "gemini",
    args: ["--acp"],
    verified: "Gemini CLI 0.72.0 with a mock model; never a live model",
    limits: ["a session resumes only in the directory where it began"],
    async probe(run, program): Promise<Probe> {
      const probe = await probeCli(run, [...program, "--version"]);
      // Gemini CLI has no command that shows its login.
      if (!probe.found || !process.env.GEMINI_API_KEY) return probe;
      return { ...probe, credential: "READY", credentialDetail: "GEMINI_API_KEY is set; it was not tried" };
    },
  },
  {
    name: "opencode",
    args: ["acp"],
    verified: "opencode 1.19.5 with a mock model; never a live model",
    limits: ["it retries a 429 or 500 in silence, so set --expires"],
    probe: (run, program) =>
      probeCli(run, [...program, "--version"], {
        argv: [...program, "auth", "list"],
        read: ({ stdout }) =>
          /\b[1-9]\d* (credential|environment variable)/.test(stdout)
            ? { credential: "READY", credentialDetail: "a provider's login or key is set; it was not tried" }
            : { credential: "UNKNOWN", credentialDetail: "no saved login; a provider in its config may still work" },
      }),
  },
];
