import { Command, CommanderError, Option } from "commander";
import { VERSION } from "../version";
import { FORMATS, type GlobalOptions, Invocation, usage } from "./invocation";
import { STDERR, STDOUT, write } from "./stdio";
import { defineVerbs, examples, type Verb } from "./verbs";

/** Runs one command line and returns its exit code. */
export async function runProgram(args: readonly string[]): Promise<number> {
  let exitCode = 0;
  let current: Command | undefined;
  const program = new Command("q2c")
    .description("Hand a message from one coding agent to another, and keep the proof.")
    .option("--home <dir>", "where q2c keeps its records (default: $Q2C_HOME, else ~/.q2c)")
    .addOption(
      new Option(
        "--format <format>",
        "json or text (default: text on a terminal); trace also has jsonl, mermaid and otlp",
      ).argParser(formatOf),
    )
    .option("-V, --version", `the same as the version command (${VERSION})`)
    .addHelpText(
      "after",
      examples('q2c send --to loopback --payload "Hello"', "q2c list", "q2c trace <id>", "q2c send --help"),
    )
    .helpCommand(false)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => write(STDOUT, text), writeErr: () => {} })
    .exitOverride()
    .hook("preSubcommand", (_program, subcommand) => {
      current = subcommand;
    });
  const run = async <Options>(load: () => Promise<Verb<Options>>, command: Command): Promise<void> => {
    const globals = program.opts<GlobalOptions>();
    if (globals.home === "") throw usage("--home is empty");
    if (command.name() !== "trace" && globals.format && !["json", "text"].includes(globals.format)) {
      throw usage(`only trace has --format ${globals.format}; use json or text`);
    }
    exitCode = await (await load()).run(new Invocation(globals), command.opts() as Options, command.args[0] ?? "");
  };
  defineVerbs(
    program,
    (load) =>
      (...given) =>
        run(load, given.at(-1) as Command),
  );
  try {
    await program.parseAsync(args, { from: "user" }).catch(async (error: unknown) => {
      if (!(error instanceof CommanderError)) throw error;
      if (program.opts().version) return run(() => import("./verbs/version"), program);
      if (error.exitCode !== 0) throw usageError(error, current ?? program, new Invocation(program.opts()));
    });
    return exitCode;
  } catch (error) {
    const help = `q2c${current ? ` ${current.name()}` : ""} --help`;
    return (await import("./failure")).reportFailure(error, new Invocation(program.opts()), help);
  }
}

function formatOf(typed: string): string {
  if (FORMATS.some((format) => format === typed)) return typed;
  throw usage(`no format "${typed}"; use ${FORMATS.join(", ")}`);
}

function usageError(error: CommanderError, command: Command, invocation: Invocation): Error {
  if (error.code !== "commander.help") return usage(error.message.replace(/^error: /, "").replace("\n", " "));
  if (invocation.format === "text") write(STDERR, `${command.helpInformation()}\n`);
  return usage(`name a command: ${command.commands.map((verb) => verb.name()).join(", ")}`);
}
