import type { FailureClass, Leg } from "../protocol/enums";
import { ACK_LINE, hasAckLine, hasBindLine } from "../protocol/lines";
import { MAX_REPLY_CHARS } from "./account";
import type { JsonReply, Shape } from "./json-reply";
import { pickJsonReply } from "./json-reply";
import type { Receipt } from "./receipt";
import { pickReply } from "./reply";

export interface Expectation {
  leg: Leg;
  nonce: string;
  /** The provider session addressed; "" on a first turn whose id the vendor chooses. */
  providerSessionId: string;
  terminalEvidence: boolean;
  /** The JSON Schema that the answer must match. */
  shape?: Shape;
}

export interface Verdict {
  /** The reply, whether or not it passed. */
  text: string;
  /** Every gate that applies to this turn, in order. */
  gates: Record<string, "passed" | "failed" | "not_reached">;
  failure?: { reason_code: string; failure_class: FailureClass; finding: string };
}

interface Turn extends JsonReply {
  receipt: Receipt;
  exitCode: number | null;
  expected: Expectation;
}

interface Gate {
  name: string;
  code: string;
  /** The class of a failure whose cause the agent does not give. */
  fallback: FailureClass;
  applies?(expected: Expectation): boolean;
  holds(turn: Turn): boolean;
  finding(turn: Turn): string;
}

export const GATES: readonly Gate[] = [
  {
    name: "exit",
    code: "NONZERO_EXIT",
    fallback: "UNKNOWN",
    holds: ({ exitCode }) => exitCode === 0,
    finding: ({ exitCode }) =>
      exitCode === null ? "the turn ended without an exit status" : `the agent exited with status ${exitCode}`,
  },
  {
    name: "terminal",
    code: "NO_TERMINAL_EVENT",
    fallback: "NO_TERMINAL_EVENT",
    applies: (expected) => expected.terminalEvidence,
    holds: ({ receipt }) => receipt.terminal === "completed",
    finding: ({ receipt }) => `the turn's closing event is ${receipt.terminal}`,
  },
  {
    name: "record",
    code: "NO_STRUCTURED_RECORD",
    fallback: "NO_TERMINAL_EVENT",
    holds: ({ receipt }) => receipt.record !== undefined && !receipt.account.overflowed,
    finding: ({ receipt }) =>
      receipt.account.overflowed
        ? `the agent's messages are longer than ${MAX_REPLY_CHARS} characters`
        : "the agent printed no whole structured record",
  },
  {
    name: "success",
    code: "RECEIVER_REPORTS_FAILURE",
    fallback: "UNKNOWN",
    holds: ({ receipt }) => receipt.record?.success === true,
    finding: () => "the agent reports that its turn failed",
  },
  {
    name: "session",
    code: "SESSION_IDENTITY_MISMATCH",
    fallback: "ATTRIBUTION_FAILED",
    holds: (turn) => addressed(turn) !== "" && turn.receipt.record?.sessionId === addressed(turn),
    finding: (turn) => `session "${turn.receipt.record?.sessionId}" answered, but "${addressed(turn)}" was addressed`,
  },
  {
    name: "ack",
    code: "ACK_LINE_MISSING",
    fallback: "ATTRIBUTION_FAILED",
    applies: (expected) => expected.leg === "result",
    holds: ({ text }) => hasAckLine(text),
    finding: () => `the sender's answer has no line that reads ${ACK_LINE}`,
  },
  {
    name: "bind",
    code: "BIND_NOT_ECHOED",
    fallback: "ATTRIBUTION_FAILED",
    holds: ({ text, expected }) => hasBindLine(text, expected.nonce),
    finding: ({ text }) =>
      text === ""
        ? "the agent ended its turn without an answer"
        : "the answer lacks this handoff's Q2C-BIND line, so it may not be an answer to this message",
  },
  {
    name: "schema",
    code: "SCHEMA_MISMATCH",
    fallback: "UNKNOWN",
    applies: (expected) => expected.shape !== undefined,
    holds: ({ mismatch }) => mismatch === undefined,
    finding: ({ mismatch }) => `the answer does not match the schema (${mismatch})`,
  },
];

/** The one judge of every adapter's receipt. The first gate that fails names the reason. */
export function judge(receipt: Receipt, exitCode: number | null, expected: Expectation): Verdict {
  const { nonce, shape } = expected;
  const messages = receipt.account.messages.map(({ text }) => text);
  const reply = shape ? pickJsonReply(messages, nonce, shape) : { text: pickReply(messages, nonce) };
  const turn = { receipt, exitCode, expected, ...reply };
  const verdict: Verdict = { text: reply.text, gates: {} };
  for (const gate of GATES) {
    if (gate.applies?.(expected) === false) continue;
    if (verdict.failure) verdict.gates[gate.name] = "not_reached";
    else if (gate.holds(turn)) verdict.gates[gate.name] = "passed";
    else {
      verdict.gates[gate.name] = "failed";
      const failure_class = (exitCode !== null && receipt.cause) || gate.fallback;
      verdict.failure = { reason_code: gate.code, failure_class, finding: gate.finding(turn) };
    }
  }
  return verdict;
}

function addressed({ receipt, expected }: Turn): string {
  return expected.providerSessionId || receipt.announcedSessionId || "";
}
