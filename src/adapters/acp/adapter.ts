import { basename } from "node:path";
import type { AdapterSettings } from "../../config/schema";
import { findProgram } from "../../process/find";
import { selfCommand } from "../../process/self";
import type { Adapter, Command, Probe, TurnRequest } from "../contract";
import type { ClientJob } from "./messages";
import { createAcpParser } from "./parser";
import { PRESETS } from "./presets";

/** Any Agent Client Protocol agent. A child q2c holds the conversation, so the turn outlives the q2c that began it. */
export function createAcp(name: string, settings: AdapterSettings): Adapter {
  // With a type and a command of its own, even an agent named like a preset is run exactly as written.
  const preset = settings.type && settings.cmd ? undefined : PRESETS.find((known) => known.name === name);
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
    command(turn: TurnRequest): Command {
      const job: ClientJob = {
        argv: [...program, ...(preset?.args ?? [])],
        preset: confinable?.name,
        cwd: settings.cwd ?? turn.workspace,
        sessionId: turn.fresh ? "" : turn.providerSessionId,
        access: turn.access,
        model: turn.model,
      };
      return { argv: selfCommand("acp-client", [JSON.stringify(job)]), needs: [program[0]] };
    },
    parser: createAcpParser,
    probe: (run) => confinable?.probe(run, program) ?? locate(program[0]),
  };
}

/** An unknown command is not run: it may take any flag as the start of a session, or open a connection. */
async function locate(program: string): Promise<Probe> {
  const found = Boolean(findProgram(program));
  const credentialDetail = found ? "an ACP agent shows its login only in a turn" : `${program} is not installed`;
  return { found, version: "", credential: "UNKNOWN", credentialDetail };
}
