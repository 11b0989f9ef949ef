import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { emptyReceipt } from "../ack-gate/receipt";
import { word } from "../config/schema";
import { findProgram } from "../process/find";
import type { Argv, Command } from "../process/launch";
import { Q2cError } from "../protocol/errors";
import type { Surroundings } from "../support/surroundings";
import { causeOfMessage } from "./cause";
import type { Adapter, Parser, Probe, TurnRequest } from "./contract";
import { probeCli } from "./probe";
import { directoriesBeyond } from "./readable";
import { takeIfResult } from "./result-frame";
import type { AdapterKind, CommonSettings } from "./settings";

const EXIT_BAD_INPUT = 42;

interface QoderSettings {
  permission_mode?: string;
}

export const QODER: AdapterKind<QoderSettings> = {
  ownSettings: () => ({ permission_mode: z.optional(word) }),
  create: createQoder,
};

function createQoder(name: string, settings: CommonSettings & QoderSettings, caller: Surroundings): Adapter {
  const program = (): Argv =>
    settings.cmd ?? [!findProgram("qoderclicn", caller) && findProgram("qodercli", caller) ? "qodercli" : "qoderclicn"];
  return {
    name,
    live: true,
    terminalEvidence: false,
    showsDelivery: false,
    enforcesRead: false,
    verified: "a stand-in program only; neither qoderclicn nor qodercli has been run",
    efforts: "any",
    staysInDirectory: true,
    limits: [
      "shows no boundary between delivery and start",
      "read access cannot be enforced",
      "finds a session only from the workspace it started in",
    ],
    strips:
      /^(?:QODER_(?:AGENT_SDK_.*|WORKER_.*|SDK_AUTH_PAYLOAD_FILE|SESSION_ID|WORKING_DIR|PERMISSION_MODE)|QODERCLI_RUNTIME_PACKAGING)$/,
    program: () => program()[0],
    defaultAccess: () => "write",
    chooseSessionId: randomUUID,
    normalizeSessionId(id: string): string {
      if (!id.startsWith("-")) return id;
      throw new Q2cError("BAD_PROVIDER_ID", `Qoder would read the session id "${id}" as a flag`);
    },
    resumeArgs: (id) => [...program(), "--resume", id],
    command: (turn, { readable, images }): Command => ({
      argv: [
        ...program(),
        "-p",
        turn.fresh ? "--session-id" : "-r",
        turn.providerSessionId,
        "-w",
        turn.workspace,
        "--permission-mode",
        settings.permission_mode ?? "auto",
        "--output-format",
        "json",
        ...(turn.model ? ["--model", turn.model] : []),
        ...(turn.effort ? ["--reasoning-effort", turn.effort] : []),
        ...turn.allow.flatMap((words) => ["--allowed-tools", `Bash(${words}:*)`]),
        ...directoriesBeyond(turn.workspace, readable).flatMap((directory) => ["--add-dir", directory]),
        ...images.flatMap(({ path }) => ["--attachment", path]),
      ],
    }),
    parser: qoderParser,
    probe: (run) =>
      probeCli(run, [...program(), "--version"], { argv: [...program(), "status", "-o", "json"], read: readLogin }),
  };
}

function qoderParser(turn: TurnRequest): Parser {
  const receipt = emptyReceipt();
  return {
    receipt,
    frame: (value) => takeIfResult(receipt, value),
    finish(exitCode: number | null, stderrTail: string): void {
      if (receipt.record?.success) return;
      const said = `${receipt.error ?? ""}\n${stderrTail}`;
      if (exitCode === EXIT_BAD_INPUT && !receipt.record) {
        receipt.refusal = { kind: turn.fresh ? "not-started" : "unknown-session" };
      } else receipt.cause = causeOfMessage(said);
    },
  };
}

function readLogin({ stdout }: { stdout: string }): Pick<Probe, "credential" | "credentialDetail"> {
  const answer = /"logged_in"\s*:\s*(true|false)/.exec(stdout)?.[1];
  if (answer === "true") return { credential: "READY", credentialDetail: "logged in" };
  if (answer === "false") return { credential: "UNAVAILABLE", credentialDetail: "not logged in" };
  return { credential: "UNKNOWN", credentialDetail: "its status command gave no login state" };
}
