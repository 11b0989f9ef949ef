import { Q2cError } from "./errors";

// q2c vouches for the handoff and never for the work, so it has no words for the work's outcome.
export const FORBIDDEN_VALUES: readonly string[] = [
  "TASK_COMPLETED",
  "READY_TO_RELEASE",
  "RELEASE_READY",
  "COMPLETED",
  "ACCEPTED",
  "REJECTED",
  "APPROVED",
  "CHANGES_REQUESTED",
  "BLOCKED_ON_QUALITY",
  "PROVEN",
  "V1_CLOSED",
];

const FORBIDDEN_EVENT_KEYS = new Set(["task_completed", "ready_to_release", "acceptance", "grade", "release_ready"]);

export function refuseOutcomeValue(value: string): void {
  if (FORBIDDEN_VALUES.includes(value.trim().toUpperCase())) {
    throw new Q2cError("FORBIDDEN_VALUE", `type "${value}" names a task outcome; q2c records only the handoff`);
  }
}

export function refuseOutcomeKeys(event: object): void {
  for (const [key, value] of Object.entries(event)) {
    if (FORBIDDEN_EVENT_KEYS.has(key)) {
      throw new Q2cError("FORBIDDEN_EVENT_KEY", `an event may not hold the key "${key}", which names a task outcome`);
    }
    if (typeof value === "object" && value !== null) refuseOutcomeKeys(value);
  }
}
