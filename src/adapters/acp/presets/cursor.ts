import type { Preset } from "../preset";

export const CURSOR: Preset = {
  program: "cursor-agent",
  args: ["acp"],
  verified: "never run: it needs a login, so the command is from its documentation",
  limits: [],
};
