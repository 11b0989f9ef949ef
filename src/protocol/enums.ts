export const PROTOCOL_VERSION = "q2c/1";

export const MESSAGE_TYPES = [
  "HANDOFF_REQUEST",
  "HANDOFF_STARTED",
  "HANDOFF_PROGRESS",
  "HANDOFF_RESULT",
  "HANDOFF_FAILED",
  "HANDOFF_ACK",
] as const;

export const STATES = [
  "CREATED",
  "QUEUED",
  "DELIVERING",
  "DELIVERED",
  "STARTED",
  "RESPONDED",
  "ACKED",
  "DELIVERY_RETRY",
  "DELIVERY_FAILED",
  "EXPIRED",
  "CANCELLED",
] as const;
export type State = (typeof STATES)[number];

export const FAILURE_CLASSES = [
  "ADAPTER_UNAVAILABLE",
  "CREDENTIAL_UNAVAILABLE",
  "UPSTREAM_UNAVAILABLE",
  "PROCESS_TIMEOUT",
  "NO_TERMINAL_EVENT",
  "ATTRIBUTION_FAILED",
  "SESSION_LOST",
  "UNKNOWN",
] as const;
export type FailureClass = (typeof FAILURE_CLASSES)[number];

export const ARTIFACT_TYPES = [
  "git_commit",
  "file",
  "diff",
  "patch",
  "log",
  "test_report",
  "screenshot",
  "evidence_package",
  "generic_uri",
] as const;
export type ArtifactType = (typeof ARTIFACT_TYPES)[number];

export const LEGS = ["request", "result"] as const;
export type Leg = (typeof LEGS)[number];

export const ROLES = ["sender", "receiver", "observer", "notify"] as const;
export type Role = (typeof ROLES)[number];

export const ACCESS_LEVELS = ["read", "write", "inherit"] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

/** The sender of a handoff that no session sent. */
export const CALLER = "caller";

export function isOneOf<T extends string>(values: readonly T[], value: string): value is T {
  return values.some((known) => known === value);
}
