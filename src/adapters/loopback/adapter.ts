import * as z from "zod/mini";
import { emptyReceipt } from "../../ack-gate/receipt";
import { MAX_SECONDS } from "../../config/schema";
import { readVariable } from "../../config/variables";
import type { Command } from "../../process/launch";
import { selfCommand } from "../../process/self";
import { randomHex } from "../../protocol/ids";
import type { Env } from "../../support/surroundings";
import type { Adapter, Parser, Probe, TurnRequest } from "../contract";
import { takeIfResult } from "../result-frame";
import type { AdapterKind, ShapeOf } from "../settings";
import type { LoopbackMode } from "./answer";
import { answer, LOOPBACK_MODES } from "./answer";

const DEFAULT_SLEEP_S = 5;

interface LoopbackSettings {
  mode?: LoopbackMode;
  modes_by_role?: Partial<Record<TurnRequest["role"], LoopbackMode>>;
  sleep_s?: number;
}

export const LOOPBACK: AdapterKind<LoopbackSettings> = {
  ownSettings(): ShapeOf<LoopbackSettings> {
    const mode = z.optional(z.enum(LOOPBACK_MODES));
    return {
      mode,
      modes_by_role: z.optional(z.object({ sender: mode, receiver: mode })),
      sleep_s: z.optional(z.number().check(z.minimum(0), z.maximum(MAX_SECONDS))),
    };
  },
  create(name, settings, { env }): Adapter {
    const modeOf = modeChooser(settings, env);
    const sleepMs = String(1000 * (settings.sleep_s ?? DEFAULT_SLEEP_S));
    return withoutModel(name, "a real child process", (turn) => ({
      argv: selfCommand("loopback", [modeOf(turn), turn.providerSessionId, sleepMs]),
      // It opens no connection, and Node takes longer to load extra certificates than to start.
      env: { NODE_EXTRA_CA_CERTS: "" },
    }));
  },
};

export const INPROC: AdapterKind<LoopbackSettings> = {
  ...LOOPBACK,
  create(name, settings, { env }): Adapter {
    const modeOf = modeChooser(settings, env);
    return withoutModel(name, "q2c's own process", (turn) => ({
      answer: (text) => answer(modeOf(turn), turn.providerSessionId, text),
    }));
  },
};

function withoutModel(name: string, answersFrom: string, command: (turn: TurnRequest) => Command): Adapter {
  return {
    name,
    live: false,
    terminalEvidence: false,
    showsDelivery: true,
    enforcesRead: true,
    verified: "its own tests; there is no vendor behind it",
    efforts: "any",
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

function modeChooser(settings: LoopbackSettings, env: Env): (turn: TurnRequest) => LoopbackMode {
  const forced = env.Q2C_LB_MODE ? readVariable(env, "Q2C_LB_MODE", z.enum(LOOPBACK_MODES), String) : undefined;
  return ({ role }) => forced ?? settings.modes_by_role?.[role] ?? settings.mode ?? "ack";
}
