import type { Preset } from "../preset";
import { COPILOT } from "./copilot";
import { CURSOR } from "./cursor";
import { GEMINI } from "./gemini";
import { KIRO } from "./kiro";
import { OPENCODE } from "./opencode";
import { QWEN } from "./qwen";

export const PRESETS: ReadonlyMap<string, Preset> = new Map([
  ["gemini", GEMINI],
  ["opencode", OPENCODE],
  ["copilot", COPILOT],
  ["qwen", QWEN],
  ["cursor", CURSOR],
  ["kiro", KIRO],
]);
