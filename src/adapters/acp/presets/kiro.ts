import type { Preset } from "../preset";

export const KIRO: Preset = {
  program: "kiro-cli",
  args: ["acp"],
  verified: "never run: it needs a login, so the command is from its documentation",
  limits: [],
};
