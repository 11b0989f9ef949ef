import type { Leg, State } from "./enums";

/** Cancel and expiry are left out: they can end any state that is not terminal. */
export const TRANSITIONS: Readonly<Record<State, readonly State[]>> = {
  CREATED: ["QUEUED", "DELIVERING", "DELIVERY_FAILED"],
  QUEUED: ["DELIVERING", "DELIVERY_RETRY", "DELIVERY_FAILED"],
  DELIVERING: ["DELIVERED", "STARTED", "ACKED", "DELIVERY_RETRY", "DELIVERY_FAILED"],
  DELIVERED: ["STARTED", "ACKED", "DELIVERY_RETRY", "DELIVERY_FAILED"],
  STARTED: ["RESPONDED", "ACKED", "DELIVERY_RETRY", "DELIVERY_FAILED"],
  RESPONDED: ["ACKED", "DELIVERY_RETRY", "DELIVERY_FAILED"],
  DELIVERY_RETRY: ["DELIVERING", "DELIVERY_FAILED"],
  DELIVERY_FAILED: ["DELIVERY_RETRY", "ACKED", "RESPONDED"],
  ACKED: [],
  EXPIRED: [],
  CANCELLED: [],
};

export function isTerminalState(state: State): boolean {
  return TRANSITIONS[state].length === 0;
}

/** `leg` is the one the handoff is in: `result` from the moment a reply is on record. */
export function canMove(from: State, to: State, leg: Leg): boolean {
  if (isTerminalState(from)) return false;
  if (to === "CANCELLED") return true;
  if (to === "EXPIRED") return leg === "request";
  if (to === "ACKED" && leg !== "result") return false;
  return TRANSITIONS[from].includes(to);
}
