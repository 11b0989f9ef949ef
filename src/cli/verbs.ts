import { type Command, InvalidArgumentError, Option } from "commander";
import type { Call } from "../api/call";
import { ACCESS_LEVELS, LEGS, ROLES } from "../protocol/enums";
import type { Invocation } from "./invocation";

/** A verb's module. It is loaded only when that verb runs, which is what keeps start-up short. */
export interface Verb<Options> {
  run(invocation: Invocation, call: Call, options: Options, operand: string): Promise<number>;
}

type Action = <Options>(load?: () => Promise<Verb<Options>>) => () => Promise<void>;

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

export function defineVerbs(program: Command, action: Action): void {
  const verb = (parent: Command, name: string, summary: string, ...lines: string[]): Command =>
    parent
      .command(name)
      .description(summary)
      .addHelpText("after", examples(...lines));

  program.commandsGroup("Handoffs:");
  verb(
    program,
    "send",
    "hand a message to an agent and wait for its reply",
    'Q2C_LIVE=1 q2c send --to codex --payload "Review src/parser.ts"',
    "git diff | q2c send --to reviewer --payload-file - --reply",
    "q2c send --to reviewer --payload-file task.md --idem task-7 --detach",
    "q2c send --join <id> --timeout 90s",
    "q2c send --batch jobs.jsonl --jobs 8",
  )
    .option("--to <address>", "a session id, a label, or an adapter name for a fresh session")
    .option("--from <address>", "the session that gets the reply (default: you, on stdout)")
    .option("--payload <text>", "the message")
    .addOption(new Option("--payload-file <file>", "read the message from a file, or - for stdin").conflicts("payload"))
    .option("--type <type>", "your own name for this kind of handoff (default: handoff)")
    .option("--workspace <dir>", "where the agent runs (default: the session's, else here)")
    .option("--repo <repo>", "a repository's path or URL")
    .option("--commit <sha>", "a commit, as 7 to 40 hex digits")
    .option("--artifact <type=ref>", "a file, diff, commit or the like, with an optional @sha256; repeatable", collect)
    .option("--idem <key>", "a repeat with this key joins the first send and launches nothing")
    .option("--request-id <id>", "choose the handoff's id")
    .option("--expires <when>", "a deadline for the reply: 10m, 2h or an ISO-8601 time")
    .option("--model <model>", "the receiver's model")
    .addOption(new Option("--access <access>", "what the receiver may do to files").choices(ACCESS_LEVELS))
    .addOption(new Option("--reply", "print only the reply text").conflicts(["detach", "wait", "batch"]))
    .addOption(
      new Option("--timeout <duration>", "stop waiting after this long; the handoff carries on").conflicts([
        "detach",
        "wait",
      ]),
    )
    .addOption(new Option("--detach", "print the id at once and deliver in the background").conflicts("wait"))
    .option("--no-wait", "only enqueue; --join or recover delivers it")
    .addOption(
      new Option("--join <id>", "wait for an existing handoff, driving it if nobody is").conflicts([
        ...ENVELOPE_OPTIONS,
        "model",
        "access",
        "batch",
        "wait",
      ]),
    )
    .addOption(
      new Option("--batch <file>", "send each line of a JSON Lines file, or - for stdin").conflicts(ENVELOPE_OPTIONS),
    )
    .option("--jobs <n>", "with --batch: how many handoffs run at once (default: 4)", count)
    .action(action(() => import("./verbs/send")));
  verb(
    program,
    "list",
    "list handoffs, newest first",
    "q2c list --state DELIVERY_FAILED --since 1d",
    "q2c list --session reviewer --limit 5",
  )
    .option("--state <state>", "only these states; repeatable, or separated by commas", collect)
    .option("--session <address>", "only those from or to this session")
    .option("--since <when>", "only those created since then: 2h, 7d or an ISO-8601 time")
    .option("--limit <n>", "only the newest n", count)
    .action(action(() => import("./verbs/list")));
  verb(
    program,
    "inspect <id>",
    "show a handoff's record and check its artifacts",
    "q2c inspect <id>",
    "q2c inspect <id> --reply",
  )
    .option("--reply", "print only the reply text")
    .action(action(() => import("./verbs/inspect")));
  verb(
    program,
    "trace <id>",
    "show what happened to a handoff, and why",
    "q2c trace <id>",
    "q2c trace <id> --follow",
    "q2c trace <id> --format mermaid",
  )
    .option("--follow", "keep showing events until the handoff comes to rest")
    .action(action(() => import("./verbs/trace")));
  verb(
    program,
    "retry-delivery <id>",
    "collect a late answer, or else send a parked handoff again",
    "q2c retry-delivery <id>",
  )
    .addOption(new Option("--leg <leg>", "the leg to deliver (default: the one it is in)").choices(LEGS))
    .option("--reply", "print only the reply text")
    .option("--timeout <duration>", "stop waiting after this long; the handoff carries on")
    .action(action(() => import("./verbs/retry-delivery")));
  verb(program, "cancel <id>", "end a handoff and stop its running turn", 'q2c cancel <id> --reason "wrong branch"')
    .option("--reason <text>", "why, for the trace")
    .action(action(() => import("./verbs/cancel")));

  program.commandsGroup("Set-up:");
  const sessions = verb(
    program,
    "sessions",
    "create, bind and list sessions",
    "q2c sessions create --adapter codex --label reviewer",
  ).helpCommand(false);
  verb(
    sessions,
    "create",
    "create a session that keeps its memory between handoffs",
    "q2c sessions create --adapter claude --label author --access write",
  )
    .option("--adapter <name>", 'the agent behind it; see "q2c adapters"')
    .addOption(new Option("--role <role>", "a description only").choices(ROLES).default("receiver"))
    .option("--label <label>", "a name to use with --to and --from")
    .option("--provider <id>", "attach a session that the agent already has")
    .option("--workspace <dir>", "where its turns run")
    .option("--model <model>", "the model of its turns")
    .addOption(new Option("--access <access>", "what it may do to files").choices(ACCESS_LEVELS))
    .action(action(() => import("./verbs/sessions-create")));
  verb(
    sessions,
    "bind",
    "point a session at another of the agent's own sessions",
    "q2c sessions bind --session reviewer --provider <uuid>",
  )
    .requiredOption("--session <address>", "a session id or label")
    .requiredOption("--provider <id>", "the agent's own session id")
    .option("--reason <text>", "why, for the record", "manual bind")
    .action(action(() => import("./verbs/sessions-bind")));
  verb(sessions, "list", "list sessions", "q2c sessions list").action(action(() => import("./verbs/sessions-list")));
  verb(program, "init", "create the home, or import the Python q2c's", "q2c init", "q2c init --skill claude")
    .option("--skill <agent>", "also install the Agent Skill that teaches this agent to use q2c")
    .action(action(() => import("./verbs/init")));
  verb(program, "adapters", "list the agents q2c can reach", "q2c adapters").action(
    action(() => import("./verbs/adapters")),
  );
  verb(program, "doctor", "check the agents' CLIs, the settings and every stored file", "q2c doctor").action(
    action(() => import("./verbs/doctor")),
  );
  verb(program, "version", "show the version and the home", "q2c version").action(action());

  program.commandsGroup("Maintenance:");
  verb(program, "recover", "finish what a killed q2c left open", "q2c recover --timeout 5m")
    .option("--jobs <n>", "how many handoffs to drive at once (default: 4)", count)
    .option("--timeout <duration>", "stop waiting after this long; the handoffs carry on")
    .option("--rebuild", "derive the indexes from the logs even if they look sound")
    .action(action(() => import("./verbs/recover")));
  verb(program, "expire", "end overdue handoffs, and delete old ones on request", "q2c expire --purge-before 30d")
    .option("--purge-before <when>", "delete handoffs that ended before then: 30d or an ISO-8601 time")
    .action(action(() => import("./verbs/expire")));
}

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

function collect(value: string, earlier: string[] = []): string[] {
  earlier.push(value);
  return earlier;
}

function count(typed: string): number {
  if (/^\s*[1-9]\d{0,8}\s*$/.test(typed)) return Number(typed);
  throw new InvalidArgumentError("It must be a whole number, 1 or more.");
}
