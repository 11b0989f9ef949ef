import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { Spending } from "../../ack-gate/receipt";
import type { Argv } from "../../process/launch";
import type { Env } from "../../support/surroundings";
import type { Adapter, Host, Probe, RunProbe, TurnInput, TurnRequest } from "../contract";

/** A known ACP agent. All that is particular to it is in its own file under `presets/`. */
export interface Preset
  extends Pick<Adapter, "verified" | "oldestVersion" | "limits" | "efforts" | "needsCopies" | "staysInDirectory"> {
  /** Its name on the PATH, where that is not the adapter's. */
  readonly program?: string;
  /** What puts the program in ACP mode. */
  readonly args: readonly string[];
  /** The instruction files that it does not load under `read`. */
  readonly instructions?: readonly string[];
  /** Holds the agent to the turn's access. Refusing its requests is not enough, as a permissive agent never asks. */
  confine?(turn: TurnRequest, input: TurnInput, env: Env): Confinement | Promise<Confinement>;
  resumeArgs?(providerSessionId: string): readonly string[];
  host?(env: Env): Host;
  probe?(run: RunProbe, program: Argv, env: Env): Promise<Probe>;

  /** What an update means beyond what the protocol says. */
  interpret?(update: SessionUpdate): Meaning | undefined;
  /** It ends its turn when a permission is refused, and so has to be asked to carry on. */
  readonly stopsOnRefusal?: boolean;
  /** Matches a whole message that is the vendor's own and not the model's. Group 1 is set for an error. */
  readonly notice?: RegExp;
  /** Asks the agent's own records about a turn of several model calls. */
  review?(program: Argv, sessionId: string, sinceMs: number): Promise<Review | undefined>;
}

export interface Confinement {
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Files to write first, by path. */
  readonly files?: Readonly<Record<string, string>>;
  /** Where to start the process, if not in the session's directory. */
  readonly startIn?: string;
  /** The session mode to select before the prompt. */
  readonly mode?: string;
  /** A file that the agent reads before each model call. The client puts q2c's instruction there once the turn is under way. */
  readonly reminderFile?: string;
  /** The turn must not start, for this reason. */
  readonly refuse?: string;
}

export interface Meaning {
  /** The message that was coming has ended, has been thrown away, or has ended if it is a notice. */
  message?: "ended" | "abandoned" | "ended-if-notice";
  /** The tool call was refused by the agent's own policy. */
  denied?: boolean;
  exitCode?: number;
  /** The agent is trying its model again. */
  trouble?: string;
  /** What one model call spent. */
  spent?: Spending;
}

export interface Review {
  /** The ids of messages that are compaction summaries, or were broken off. */
  notOwn: string[];
  spent: Spending;
}
