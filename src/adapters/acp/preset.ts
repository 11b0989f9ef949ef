import type { Argv } from "../../process/launch";
import type { Env } from "../../support/surroundings";
import type { Probe, RunProbe, TurnRequest } from "../contract";

/** A known ACP agent. All that is particular to it is in its own file under `presets/`. */
export interface Preset {
  /** What puts the program in ACP mode. */
  readonly args: readonly string[];
  readonly verified: string;
  readonly limits: readonly string[];
  /** Holds the agent to the turn's access. Refusing its requests is not enough, as a permissive agent never asks. */
  confine(turn: TurnRequest, env: Env): Confinement | Promise<Confinement>;
  probe(run: RunProbe, program: Argv, env: Env): Promise<Probe>;
}

export interface Confinement {
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Files to write first, by path. */
  readonly files?: Readonly<Record<string, string>>;
  /** The session mode to select before the prompt. */
  readonly mode?: string;
}
