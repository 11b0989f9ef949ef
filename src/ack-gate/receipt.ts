import type { FailureClass } from "../protocol/enums";
import { Account } from "./account";

/** What an adapter saw of one turn, in words that belong to no vendor. */
export interface Receipt {
  /** The agent took the message. */
  delivered: boolean;
  /** The agent began its turn. */
  started: boolean;
  /** The turn's closing event. Anything but `absent` starts the `exit_grace_s` clock. */
  terminal: "completed" | "failed" | "unknown" | "absent";
  /** The provider session id the agent announced, before or without a record. */
  announcedSessionId?: string;
  /** The structured record that closes the turn. */
  record?: { success: boolean; sessionId: string };
  /** What the agent said and did. */
  account: Account;
  /** The cause of a failure, in the agent's words. */
  error?: string;
  /** The class that `error` belongs to, where the vendor makes that clear. */
  cause?: FailureClass;
  /** Set only with proof that the vendor turned the message away before starting a turn. */
  refusal?: Refusal;
  /** What the agent was last seen doing, for the progress line. */
  activity?: string;
  /** An error that the agent is still trying to get past, such as a lost connection to its model. */
  trouble?: Trouble;
  /** What this turn spent. */
  spent: Spending;
  /** What the whole session has spent, from a vendor that counts only that. */
  totals?: Spending;
}

export interface Trouble {
  text: string;
  cause?: FailureClass;
}

export interface Spending {
  /** `input_tokens` includes the cached ones. */
  usage?: { input_tokens: number; cached_input_tokens?: number; output_tokens: number };
  cost_usd?: number;
}

export type Refusal =
  /** The vendor does not know the session. */
  | { kind: "unknown-session" }
  /** It would not start, for the reason in `error` and `cause`. */
  | { kind: "not-started" }
  /**
   * The session is in use; q2c backs off and tries again, passing `route` to the next attempt. With `advice`, q2c
   * cannot reach whoever holds the session, so it waits only briefly and then parks with that advice.
   */
  | { kind: "busy"; route?: string; advice?: string };

export function emptyReceipt(): Receipt {
  return { delivered: false, started: false, terminal: "absent", account: new Account(), spent: {} };
}
