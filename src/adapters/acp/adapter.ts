import { basename } from "node:path";
import * as z from "zod/mini";
import { word } from "../../config/schema";
import { findProgram } from "../../process/find";
import type { Command } from "../../process/launch";
import { selfCommand } from "../../process/self";
import type { Surroundings } from "../../support/surroundings";
import type { Adapter, Probe, TurnRequest } from "../contract";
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
  const program = settings.cmd ?? [name];
  // A preset is confined through a local file and variables, which do not reach another machine.
  const confinable = settings.cwd === undefined && basename(program[0]) !== "ssh" ? preset : undefined;
  return {
    name,
    live: true,
    terminalEvidence: true,
    showsDelivery: false,
    enforcesRead: confinable !== undefined,
    verified: preset?.verified ?? "the ACP client with Gemini CLI, opencode and an echo agent; never this command",
    limits: [...(preset?.limits ?? []), ...(confinable ? [] : ["read cannot be enforced"])],
    defaultAccess: (bound) => (confinable && !bound ? "read" : "inherit"),
    async command(turn: TurnRequest): Promise<Command> {
      const { args = [], env, files, mode } = (await confinable?.confine(turn, caller.env)) ?? {};
      const [first, ...rest] = program;
      const job: ClientJob = {
        argv: [findProgram(first, caller) ?? first, ...rest, ...(preset?.args ?? []), ...args],
        mode,
        cwd: settings.cwd ?? turn.workspace,
        sessionId: turn.fresh ? "" : turn.providerSessionId,
        access: turn.access,
        model: turn.model,
      };
      return { argv: selfCommand("acp-client", [JSON.stringify(job)]), needs: [first], env, files };
    },
    parser: createAcpParser,
    probe: (run) => confinable?.probe(run, program, caller.env) ?? locate(program[0], caller),
  };
}

/** An unknown command is not run: it may take any flag as the start of a session, or open a connection. */
async function locate(program: string, caller: Surroundings): Promise<Probe> {
  const found = Boolean(findProgram(program, caller));
  const credentialDetail = found ? "an ACP agent shows its login only in a turn" : `${program} is not installed`;
  return { found, version: "", credential: "UNKNOWN", credentialDetail };
}
