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
  /** The oldest version of the vendor's CLI for which q2c's guarantees have been tested. */
  readonly oldestVersion?: string;
  readonly limits: readonly string[];
  /** The values of `--effort`, or "any" where the agent checks them. Without this it has no such setting. */
  readonly efforts?: readonly string[] | "any";
  /** It runs on another machine, where no path of this one means anything. */
  readonly remote?: boolean;
  /** It finds a session only from the directory where that began. */
  readonly staysInDirectory?: boolean;
  /** Its tools refuse the files that git ignores, so it is given copies of local artifacts too. */
  readonly needsCopies?: boolean;
  /** The vendor's own cap on one message, in Unicode characters. */
  readonly maxInputChars?: number;
  /** The variable in which this agent tells the commands it runs its session id. */
  readonly sessionVariable?: string;
  /** Variables no agent may inherit: they would stop this vendor or aim it at another session. */
  readonly strips?: RegExp;
  readonly host?: Host;
  /** What it starts, by name or path. */
  program?(): string;
  /** The access a turn gets when nobody asked for one. `bound`: the session was created from a provider session. */
  defaultAccess(bound: boolean): Access;
  /** A provider session id for a first turn, where the vendor lets the caller choose it. */
  chooseSessionId?(): string;
  /** The id in the vendor's spelling. Throws `BAD_PROVIDER_ID` for one the vendor would misread. */
  normalizeSessionId?(id: string): string;
  /** The schema in the form that the vendor enforces. `undefined`: it is asked for in the text. */
  nativeSchema?(schema: JsonSchema): JsonSchema | undefined;
  /** The project's instruction files that the agent will not load by itself in this turn, in order of preference. */
  skippedInstructions?(turn: Pick<TurnRequest, "access" | "workspace">): readonly string[];
  /** The command that opens a session in the vendor's own interface, from that session's directory. */
  resumeArgs?(providerSessionId: string): Argv;
  /** Whether a turn could now be delivered into a window that has the session open. */
  reachesWindows?(run: RunProbe): Promise<boolean>;
  command(turn: TurnRequest, input: TurnInput): Command | Promise<Command>;
  parser(turn: TurnRequest): Parser;
  /** For `doctor`. Must not start a turn. */
  probe(run: RunProbe): Promise<Probe>;
}

/** An agent as a caller of q2c. */
export interface Host {
  /** Where `init --skill` installs. */
  skillsDir(): string;
  /** Other places where an earlier q2c may have put the skill, and where the agent would find it twice. */
  formerSkillsDir?(): string;
  /** What lets q2c out of this agent's sandbox or past its prompts. */
  sandboxRule?(): string;
  /** How to register the MCP server that `argv` starts. `variables` are those that the server must be passed. */
  mcpRegistration(argv: readonly string[], variables: readonly string[]): Registration;
  /** The key in a tool call's `_meta` that holds the host's session id. */
  readonly mcpSessionKey?: string;
  /** The variables that this agent logs in with. */
  readonly loginVariables?: readonly string[];
}

export interface Registration {
  /** A shell command, or else text to add to `file`. */
  command?: string;
  file?: string;
  text?: string;
  note?: string;
}

export type JsonSchema = Record<string, unknown>;

/** What a launch has for its agent beside the text. */
export interface TurnInput {
  /** From `nativeSchema`. */
  readonly schema?: JsonSchema;
  readonly images: readonly { path: string; mediaType: string }[];
  /** The files and directories that the message points at. The agent must be able to read them under any access. */
  readonly readable: readonly string[];
  /** q2c's instruction, to be shown again after the agent has compacted its context. */
  readonly reminder: string;
  /** For a check that must pass before the turn. It runs in the turn's directory. */
  readonly run: RunProbe;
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
  readonly effort?: string;
  /** The commands that a `write` turn may run, with further arguments. */
  readonly allow: readonly string[];
  /** A person named the workspace, so the turn runs there or not at all. */
  readonly pinned: boolean;
  /** The `route` of the refusal that ended the previous attempt, else "". */
  readonly route: string;
  /** Where a file that the agent must be given can be kept with the attempt. */
  extraFile(ending: string): string;
}

/** Folds an agent's output into a receipt. It reports facts and judges nothing, and it never throws. */
export interface Parser {
  /** The facts so far; read while the turn is still running. */
  readonly receipt: Receipt;
  /** Lines of stderr that the vendor prints on any turn, and that explain nothing. */
  readonly noise?: RegExp;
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
