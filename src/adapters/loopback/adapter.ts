import { emptyReceipt } from "../../ack-gate/receipt";
import type { AdapterSettings, LoopbackMode } from "../../config/schema";
import { selfCommand } from "../../process/self";
import { randomHex } from "../../protocol/ids";
import type { Adapter, Command, Parser, Probe, TurnRequest } from "../contract";
import { takeIfResult } from "../result-frame";
import { answer } from "./answer";

const DEFAULT_SLEEP_S = 5;

export function createLoopback(name: string, settings: AdapterSettings): Adapter {
  return withoutModel(name, "a real child process", (turn) => ({
    argv: selfCommand("loopback", [
      modeOf(settings, turn),
      turn.providerSessionId,
      String(1000 * (settings.sleep_s ?? DEFAULT_SLEEP_S)),
    ]),
    // It opens no connection, and Node takes longer to load extra certificates than to start.
    env: { NODE_EXTRA_CA_CERTS: "" },
  }));
}

export function createInproc(name: string, settings: AdapterSettings): Adapter {
  return withoutModel(name, "q2c's own process", (turn) => ({
    answer: (text) => answer(modeOf(settings, turn), turn.providerSessionId, text),
  }));
}

function withoutModel(name: string, answersFrom: string, command: (turn: TurnRequest) => Command): Adapter {
  return {
    name,
    live: false,
    terminalEvidence: false,
    showsDelivery: true,
    enforcesRead: true,
    verified: "its own tests; there is no vendor behind it",
    limits: [`answers from ${answersFrom}, with no model`],
    defaultAccess: (bound) => (bound ? "inherit" : "read"),
    chooseSessionId: () => `lb-${randomHex(12)}`,
    command,
    parser(): Parser {
      // It has nothing to do before its turn, so a running process has the message and has started.
      const receipt = { ...emptyReceipt(), delivered: true, started: true };
      return { receipt, frame: (value) => takeIfResult(receipt, value), finish: () => {} };
    },
    probe: async (): Promise<Probe> => ({
      found: true,
      version: "",
      credential: "READY",
      credentialDetail: "needs none",
    }),
  };
}

function modeOf(settings: AdapterSettings, turn: TurnRequest): LoopbackMode {
  return settings.modes_by_role?.[turn.role] ?? settings.mode ?? "ack";
}
