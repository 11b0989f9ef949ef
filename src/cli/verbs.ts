import { type Command, InvalidArgumentError, Option } from "commander";
import type { Call } from "../api/call";
import { ACCESS_LEVELS, ARTIFACT_TYPES, LEGS, ROLES } from "../protocol/enums";
import type { Invocation } from "./invocation";

/** A verb's module. It is loaded only when that verb runs, which is what keeps start-up short. */
export interface Verb<Options> {
  run(invocation: Invocation, call: Call, options: Options, operand?: string): Promise<number>;
}

export interface VerbSpec {
  /** With its operand, if it has one. */
  usage: string;
  summary: string;
  examples: readonly string[];
  /** Adds the flags. It is called only for the verb that is named. */
  flags?(command: Command): void;
  // biome-ignore lint/suspicious/noExplicitAny: commander builds the options, and each verb checks its own
  load?(): Promise<Verb<any>>;
  verbs?: readonly VerbSpec[];
}

const TIMEOUT = ["--timeout <duration>", "stop waiting after this long; the handoff carries on"] as const;
const REPLY = ["--reply", "print only the reply text"] as const;
const ENVELOPE_OPTIONS = [
  "to",
  "from",
  "payload",
  "payloadFile",
  "type",
  "workspace",
  "repo",
  "commit",
  "artifact",
  "idem",
  "requestId",
  "expires",
];
const RECEIVING_OPTIONS = ["model", "access", "effort", "allow", "schema", "diff", "base", "attach", "context"];

const HANDOFFS: VerbSpec[] = [
  {
    usage: "send [question]",
    summary: "hand a message to an agent and wait for its reply",
    examples: [
      'Q2C_LIVE=1 q2c send --to codex --diff "Review this"',
      'npm test 2>&1 | q2c send --to claude --reply "Why does this fail?"',
      "q2c send --to claude --access write --allow 'npm test' \"Fix the parser\"",
      'q2c send --to codex --to gemini --base main "Is this ready?"',
      "q2c send --to reviewer --payload-file task.md --idem task-7 --detach",
      "q2c send --join <id> --timeout 90s",
    ],
    flags: sendFlags,
    load: () => import("./verbs/send"),
  },
  {
    usage: "list",
    summary: "list handoffs, newest first",
    examples: ["q2c list --state DELIVERY_FAILED --since 1d", "q2c list --grep parser --limit 5"],
    flags: (command) =>
      command
        .option("--state <state>", "only these states; repeatable, or separated by commas", collect)
        .option("--session <address>", "only those from or to this session")
        .option("--since <when>", "only those created since then: 2h, 7d or an ISO-8601 time")
        .option("--grep <text>", "only those whose id, question or answer holds this text")
        .option("--limit <n>", "only the newest n", count),
    load: () => import("./verbs/list"),
  },
  {
    usage: "inspect [id]",
    summary: "show a handoff's record and check its artifacts",
    examples: ["q2c inspect", "q2c inspect <id> --reply"],
    flags: (command) =>
      command
        .option(...REPLY)
        .option("--unverified", "with --reply: if none passed the gates, print the text that did not"),
    load: () => import("./verbs/inspect"),
  },
  {
    usage: "trace [id]",
    summary: "show what happened to a handoff, and why",
    examples: ["q2c trace", "q2c trace <id> --follow", "q2c trace <id> --format mermaid"],
    flags: (command) => command.option("--follow", "keep showing events until the handoff comes to rest"),
    load: () => import("./verbs/trace"),
  },
  {
    usage: "retry-delivery <id>",
    summary: "collect a late answer, or else send a parked handoff again",
    examples: ["q2c retry-delivery <id>"],
    flags: (command) =>
      command
        .addOption(new Option("--leg <leg>", "the leg to deliver (default: the one it is in)").choices(LEGS))
        .option(...REPLY)
        .option(...TIMEOUT),
    load: () => import("./verbs/retry-delivery"),
  },
  {
    usage: "cancel <id>",
    summary: "end a handoff and stop its running turn",
    examples: ['q2c cancel <id> --reason "wrong branch"'],
    flags: (command) => command.option("--reason <text>", "why, for the trace"),
    load: () => import("./verbs/cancel"),
  },
];

const SESSIONS: VerbSpec[] = [
  {
    usage: "create",
    summary: "create a session that keeps its memory between handoffs",
    examples: ["q2c sessions create --adapter claude --label author --access write"],
    flags: (command) =>
      mannerFlags(
        command
          .option("--adapter <name>", 'the agent behind it; see "q2c adapters"')
          .addOption(new Option("--role <role>", "a description only").choices(ROLES).default("receiver"))
          .option("--label <label>", "a name to use with --to and --from, in this project")
          .option("--provider <id>", "attach a session that the agent already has")
          .option("--workspace <dir>", "where its turns run, from any project"),
      ),
    load: () => import("./verbs/sessions-create"),
  },
  {
    usage: "bind",
    summary: "point a session at another of the agent's own sessions",
    examples: ["q2c sessions bind --session reviewer --provider <uuid>"],
    flags: (command) =>
      command
        .requiredOption("--session <address>", "a session id or label")
        .requiredOption("--provider <id>", "the agent's own session id")
        .option("--adapter <name>", "refuse unless the session belongs to this agent")
        .option("--reason <text>", "why, for the record", "manual bind"),
    load: () => import("./verbs/sessions-bind"),
  },
  {
    usage: "remove [address]",
    summary: "free a session's label, and keep its handoffs",
    examples: ["q2c sessions remove reviewer"],
    flags: (command) => command.option("--session <address>", "the same as the argument"),
    load: () => import("./verbs/sessions-remove"),
  },
  {
    usage: "list",
    summary: "list sessions",
    examples: ["q2c sessions list"],
    load: () => import("./verbs/sessions-list"),
  },
];

const SET_UP: VerbSpec[] = [
  {
    usage: "sessions",
    summary: "create, bind, remove and list sessions",
    examples: ["q2c sessions create --adapter codex --label reviewer"],
    verbs: SESSIONS,
  },
  {
    usage: "init",
    summary: "create the home, or import the Python q2c's",
    examples: ["q2c init", "q2c init --skill claude", "q2c init --mcp codex"],
    flags: (command) =>
      command
        .option("--skill <agent>", "also install the Agent Skill that teaches this agent to use q2c")
        .option("--mcp <agent>", "also print how to register q2c as this agent's MCP server"),
    load: () => import("./verbs/init"),
  },
  {
    usage: "adapters",
    summary: "list the agents q2c can reach",
    examples: ["q2c adapters"],
    load: () => import("./verbs/adapters"),
  },
  {
    usage: "doctor",
    summary: "check the agents' CLIs, the settings and every stored file",
    examples: ["q2c doctor", "Q2C_LIVE=1 q2c doctor --live"],
    flags: (command) => command.option("--live", "also make a real handoff and a follow-up to each installed agent"),
    load: () => import("./verbs/doctor"),
  },
  { usage: "version", summary: "show the version and the home", examples: ["q2c version"] },
];

const MAINTENANCE: VerbSpec[] = [
  {
    usage: "recover",
    summary: "finish what a killed q2c left open",
    examples: ["q2c recover --timeout 5m"],
    flags: (command) =>
      command
        .option("--jobs <n>", "how many handoffs to drive at once (default: 4)", count)
        .option(...TIMEOUT)
        .option("--rebuild", "derive the indexes from the logs even if they look sound"),
    load: () => import("./verbs/recover"),
  },
  {
    usage: "expire",
    summary: "end overdue handoffs, and delete old ones on request",
    examples: ["q2c expire --purge-before 30d"],
    flags: (command) =>
      command
        .option("--purge-before <when>", "delete handoffs that ended before then: 30d or an ISO-8601 time")
        .option("--parked", "with --purge-before: also those as old that never ended, unless something works on them"),
    load: () => import("./verbs/expire"),
  },
];

export const VERB_GROUPS = { "Handoffs:": HANDOFFS, "Set-up:": SET_UP, "Maintenance:": MAINTENANCE };

function sendFlags(command: Command): void {
  command
    .option(
      "--to <address>",
      "a label, a session or handoff id, or an adapter for a fresh session; repeatable",
      collect,
    )
    .option("--from <address>", "the session that gets the reply (default: you, on stdout)")
    .option("--payload <text>", "the message; unlike the argument, it leaves stdin unread")
    .option("--payload-file <file>", "the message, or beside one its material; - for stdin")
    .option("--diff", "send the uncommitted changes, with untracked files")
    .option("--base <branch>", "send those and every commit since the merge base")
    .option("--commit <revision>", "send a commit and its diff")
    .option("--attach <file>", "send a copy of a file or picture; repeatable", collect)
    .option("--context <id>", "send an earlier handoff's or session's questions and replies; repeatable", collect)
    .option(
      "--artifact <type=ref>",
      `point at something, with an optional @sha256; repeatable. Types: ${ARTIFACT_TYPES.join(", ")}`,
      collect,
    )
    .option("--schema <file>", "ask for JSON in this JSON Schema's shape")
    .option("--type <type>", "your own name for this kind of handoff (default: handoff)")
    .option("--workspace <dir>", "where the agent runs (default: the session's, else here)")
    .option("--repo <repo>", "a repository's path or URL");
  mannerFlags(command)
    .option("--idem <key>", "a repeat with this key joins the first send and launches nothing")
    .option("--request-id <id>", "choose the handoff's id")
    .option("--expires <when>", "a deadline for the reply: 10m, 2h or an ISO-8601 time")
    .addOption(new Option(...REPLY).conflicts(["detach", "wait", "batch"]))
    .addOption(new Option(...TIMEOUT).conflicts(["detach", "wait"]))
    .addOption(new Option("--detach", "print the id at once and deliver in the background").conflicts("wait"))
    .option("--no-wait", "only enqueue; --join or recover delivers it")
    .addOption(
      new Option("--join <id>", "wait for an existing handoff, driving it if nobody is").conflicts([
        ...ENVELOPE_OPTIONS,
        ...RECEIVING_OPTIONS,
        "batch",
        "wait",
      ]),
    )
    .addOption(
      new Option("--batch <file>", "send each line of a JSON Lines file, or - for stdin").conflicts(ENVELOPE_OPTIONS),
    )
    .option("--jobs <n>", "with --batch: how many handoffs run at once (default: 4)", count);
}

function mannerFlags(command: Command): Command {
  return command
    .option("--model <model>", "the agent's model")
    .option("--effort <level>", "its reasoning effort, such as low or high")
    .addOption(new Option("--access <access>", "what it may do to files").choices(ACCESS_LEVELS))
    .option("--allow <command>", "with write access: a command that it may run; repeatable", collect);
}

function collect(value: string, earlier: string[] = []): string[] {
  earlier.push(value);
  return earlier;
}

function count(typed: string): number {
  if (/^\s*[1-9]\d{0,8}\s*$/.test(typed)) return Number(typed);
  throw new InvalidArgumentError("It must be a whole number, 1 or more.");
}
