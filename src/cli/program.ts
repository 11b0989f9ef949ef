import { Command, CommanderError } from "commander";
import type { Call } from "../api/call";
import type { Location } from "../api/location";
import { version } from "../api/version";
import { usage } from "../protocol/errors";
import { printableLine } from "../security/terminal";
import { FORMATS, type GlobalOptions, Invocation } from "./invocation";
import { STDERR, STDOUT, write } from "./stdio";
import type { VerbSpec } from "./verbs";
import { VERB_GROUPS } from "./verbs";

/** Runs one command line and returns its exit code. */
export async function runProgram(args: readonly string[]): Promise<number> {
  const program = new Command("q2c")
    .description("Hand a message from one coding agent to another, and keep the proof.")
    .option("-V, --version", "the same as the version command")
    .option("--mcp", "serve the Model Context Protocol on stdin and stdout")
    .addHelpText("after", examples(['q2c send --to loopback "Hello"', "q2c list", "q2c trace", "q2c send --help"]))
    .helpCommand(false)
    // Otherwise a payload such as "--home" would be taken for q2c's own option.
    .enablePositionalOptions()
    .configureOutput({ writeOut: (text) => write(STDOUT, text), writeErr: () => {} })
    .exitOverride();
  let current = program;
  let exitCode = 0;
  let call: Call | undefined;
  const invocation = (): Invocation => new Invocation(current.optsWithGlobals<GlobalOptions>());
  const specs = new Map<Command, VerbSpec>();
  const enter = (command: Command): void => {
    specs.get(command)?.flags?.(command);
    current = addGlobalOptions(command).hook("preSubcommand", (_parent, next) => enter(next));
  };
  const printVersion = async (): Promise<void> => {
    const found = version(invocation().location);
    await invocation().print(
      found,
      () => `q2c ${found.q2c} (protocol ${found.protocol_version})\nHome: ${printableLine(found.home)}`,
    );
  };
  const run = async (load?: VerbSpec["load"]): Promise<void> => {
    const { home, format = "json" } = current.optsWithGlobals<GlobalOptions>();
    if (home === "") throw usage("--home is empty");
    if (current.name() !== "trace" && format !== "json" && format !== "text")
      throw usage(`only trace has --format ${format}; use json or text`);
    if (program.opts().mcp && current !== program)
      throw usage("--mcp before a command is the server, which takes none");
    if (program.opts().mcp) return serveMcp(invocation().location);
    if (!load || program.opts().version) return printVersion();
    const [verb, { startCall }] = await Promise.all([load(), import("../api/call")]);
    const { home: _home, format: _format, ...flags } = current.opts();
    const invoked = invocation();
    call = startCall(invoked.location);
    exitCode = await verb.run(invoked, call, flags, current.args[0]);
  };
  const define = (parent: Command, spec: VerbSpec): void => {
    const command = parent.command(spec.usage).description(spec.summary).addHelpText("after", examples(spec.examples));
    specs.set(command, spec);
    if (spec.verbs) for (const inner of spec.verbs) define(command.helpCommand(false), inner);
    else command.action(() => run(spec.load));
  };
  for (const [heading, group] of Object.entries(VERB_GROUPS))
    for (const spec of group) define(program.commandsGroup(heading), spec);
  enter(program);
  try {
    await program.parseAsync(args, { from: "user" }).catch(async (error: unknown) => {
      if (!(error instanceof CommanderError)) throw error;
      if (program.opts().version || (program.opts().mcp && error.code === "commander.help")) await run();
      else if (error.exitCode !== 0) throw usageError(error, current, invocation());
    });
    return exitCode;
  } catch (error) {
    return (await import("./failure")).reportFailure(error, invocation(), `${pathOf(current)} --help`, call);
  }
}

/** The server is a bundle of its own, so that no other command loads any of the SDK. */
function serveMcp(location: Location): Promise<void> {
  const { createRequire } = process.getBuiltinModule("node:module");
  const server: typeof import("../mcp/server") = createRequire(__filename)("../mcp/main.cjs");
  return server.serve(location);
}

function examples(lines: readonly string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

function addGlobalOptions(command: Command): Command {
  const more = command.name() === "trace" ? ", json, jsonl, mermaid or otlp" : " or json";
  return command
    .option("--home <dir>", "where q2c keeps its records (default: $Q2C_HOME, else ~/.q2c)")
    .option("--format <format>", `text (the default on a terminal)${more}`, formatOf);
}

function formatOf(typed: string): string {
  if (FORMATS.some((format) => format === typed)) return typed;
  throw usage(`no format "${typed}"; use ${FORMATS.join(", ")}`);
}

function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}

function usageError(error: CommanderError, command: Command, invocation: Invocation): Error {
  if (error.code !== "commander.help") return usage(error.message.replace(/^error: /, "").replace("\n", " "));
  if (invocation.format === "text") write(STDERR, `${command.helpInformation()}\n`);
  return usage(`name a command: ${command.commands.map((verb) => verb.name()).join(", ")}`);
}
