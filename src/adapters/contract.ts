import type { Receipt } from "../ack-gate/receipt";
import type { Argv, Command } from "../process/launch";
import type { RunResult } from "../process/run";
import type { Access, Role } from "../protocol/enums";

/** An adapter is a command line and a parser. Launching, status and cancel are shared, in `src/process/`. */
export interface Adapter {
  readonly name: string;
  /** A launch costs money, so it needs `Q2C_LIVE=1`. */
  readonly live: boolean;
  /** The vendor ends every turn with a closing event, which the terminal gate then demands. */
  readonly terminalEvidence: boolean;
  /** The vendor shows delivery and start as separate events. */
  readonly showsDelivery: boolean;
  /** Whether the vendor can enforce `read`. */
  readonly enforcesRead: boolean;
  /** What this adapter has really been run against. */
  readonly verified: string;
  readonly limits: readonly string[];
  /** The vendor's own cap on one message, in Unicode characters. */
  readonly maxInputChars?: number;
  /** The variable in which this agent tells the commands it runs its session id. */
  readonly sessionVariable?: string;
  /** Variables no agent may inherit: they would stop this vendor or aim it at another session. */
  readonly strips?: RegExp;
  /** Where `init --skill` installs, and the rule that lets q2c out of this agent's sandbox. */
  readonly host?: { skillsDir(): string; sandboxRule(): string };
  /** The access a turn gets when nobody asked for one. `bound`: a person attached the provider session. */
  defaultAccess(bound: boolean): Access;
  /** A provider session id for a first turn, where the vendor lets the caller choose it. */
  chooseSessionId?(): string;
  /** The id in the vendor's spelling. Throws `BAD_PROVIDER_ID` for one the vendor would misread. */
  normalizeSessionId?(id: string): string;
  command(turn: TurnRequest): Command | Promise<Command>;
  parser(turn: TurnRequest): Parser;
  /** For `doctor`. Must not start a turn. */
  probe(run: RunProbe): Promise<Probe>;
}

export interface TurnRequest {
  /** A UUID, new for every attempt. */
  readonly turnId: string;
  readonly role: Extract<Role, "receiver" | "sender">;
  /** The provider session to resume or, when `fresh`, the id `chooseSessionId` gave ("" if the vendor chooses). */
  readonly providerSessionId: string;
  readonly fresh: boolean;
  readonly workspace: string;
  readonly access: Access;
  /** "" for the vendor's default. */
  readonly model: string;
  /** The `route` of the refusal that ended the previous attempt, else "". */
  readonly route: string;
  /** Where a file that the agent must be given can be kept with the attempt. */
  extraFile(ending: string): string;
}

/** Folds an agent's output into a receipt. It reports facts and judges nothing, and it never throws. */
export interface Parser {
  /** The facts so far; read while the turn is still running. */
  readonly receipt: Receipt;
  /** One line of stdout that was valid JSON. */
  frame(value: unknown): void;
  /** Called once, after the last frame of a turn that is over. `exitCode` is null when it is unknown. */
  finish(exitCode: number | null, stderrTail: string): void;
}

/** Runs a command under `doctor`'s timeout. `undefined`: not installed. `exitCode: null`: it timed out. */
export type RunProbe = (argv: Argv) => Promise<RunResult | undefined>;

export interface Probe {
  readonly found: boolean;
  readonly version: string;
  readonly credential: "READY" | "UNAVAILABLE" | "UNKNOWN";
  readonly credentialDetail: string;
}
