import { basename } from "node:path";
import * as z from "zod/mini";
import { word } from "../../config/schema";
import { findProgram } from "../../process/find";
import type { Command } from "../../process/launch";
import { selfCommand } from "../../process/self";
import type { Surroundings } from "../../support/surroundings";
import type { Adapter, Probe } from "../contract";
import type { AdapterKind, CommonSettings } from "../settings";
import type { ClientJob } from "./messages";
import { createAcpParser } from "./parser";
import type { Preset } from "./preset";

interface AcpSettings {
  /** The agent's directory on another machine. */
  cwd?: string;
}

/** Any Agent Client Protocol agent. A child q2c holds the conversation, so the turn outlives the q2c that began it. */
export function acpKind(preset?: Preset): AdapterKind<AcpSettings> {
  return {
    ownSettings: () => ({ cwd: z.optional(word) }),
    create: (name, settings, caller) => createAcp(name, settings, caller, preset),
  };
}

function createAcp(
  name: string,
  settings: CommonSettings & AcpSettings,
  caller: Surroundings,
  preset?: Preset,
): Adapter {
  const program = settings.cmd ?? [preset?.program ?? name];
  const remote = settings.cwd !== undefined || basename(program[0]) === "ssh";
  // A preset is confined through local files and variables, which do not reach another machine.
  const local = remote ? undefined : preset;
  const enforcesRead = local?.confine !== undefined;
  return {
    name,
    live: true,
    terminalEvidence: true,
    showsDelivery: false,
    enforcesRead,
    remote,
    verified: preset?.verified ?? "the ACP client with four agents and an echo agent; never this command",
    oldestVersion: preset?.oldestVersion,
    limits: [...(preset?.limits ?? []), ...(enforcesRead ? [] : ["read cannot be enforced"])],
    // The client refuses to go on with an agent that offers no such option.
    efforts: enforcesRead ? local.efforts : "any",
    needsCopies: local?.needsCopies,
    staysInDirectory: local?.staysInDirectory,
    host: preset?.host?.(caller.env),
    program: () => program[0],
    defaultAccess: (bound) => (enforcesRead && !bound ? "read" : "inherit"),
    skippedInstructions: ({ access }) => (access === "read" && local?.instructions) || [],
    resumeArgs: local?.resumeArgs && ((id) => [...program, ...(local.resumeArgs?.(id) ?? [])]),
    async command(turn, input): Promise<Command> {
      const {
        args = [],
        env,
        files,
        startIn,
        mode,
        reminderFile,
        refuse,
      } = (await local?.confine?.(turn, input, caller.env)) ?? {};
      if (refuse) return { refuse };
      const [first, ...rest] = program;
      const job: ClientJob = {
        program: [findProgram(first, caller) ?? first, ...rest],
        args: [...(preset?.args ?? []), ...args],
        startIn,
        preset: preset && name,
        mode,
        cwd: settings.cwd ?? turn.workspace,
        sessionId: turn.fresh ? "" : turn.providerSessionId,
        access: turn.access,
        model: turn.model,
        // An agent with a list of efforts has taken it as a flag.
        effort: Array.isArray(local?.efforts) ? undefined : turn.effort,
        allow: [...turn.allow],
        readable: [...input.readable],
        images: [...input.images],
        reminder: input.reminder,
        reminderFile,
      };
      const jobFile = turn.extraFile("job");
      return {
        argv: selfCommand("acp-client", [jobFile]),
        needs: [first],
        env,
        files: { ...files, [jobFile]: JSON.stringify(job) },
      };
    },
    parser: () => createAcpParser(preset),
    probe: (run) => local?.probe?.(run, program, caller.env) ?? locate(program[0], caller),
  };
}

/** An unknown command is not run: it may take any flag as the start of a session, or open a connection. */
async function locate(program: string, caller: Surroundings): Promise<Probe> {
  const found = Boolean(findProgram(program, caller));
  const credentialDetail = found ? "an ACP agent shows its login only in a turn" : `${program} is not installed`;
  return { found, version: "", credential: "UNKNOWN", credentialDetail };
}
