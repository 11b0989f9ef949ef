/** Every error code, with its exit code: 1 operational, 2 refused, 3 unreadable. */
export const EXIT_CODES = {
  HOME_NOT_WRITABLE: 1,
  DISK_FULL: 1,
  IO_ERROR: 1,
  INTERNAL_ERROR: 1,
  HOME_BUSY: 1,
  NO_REPLY: 1,
  RETRY_LEG_MISMATCH: 1,
  RETRY_ON_TERMINAL: 1,
  USAGE: 2,
  AMBIGUOUS_ID: 2,
  AMBIGUOUS_LABEL: 2,
  ACCESS_NOT_ENFORCEABLE: 2,
  ARTIFACT_DIGEST_MISMATCH: 2,
  ARTIFACT_MISSING: 2,
  ARTIFACT_UNREACHABLE: 2,
  BAD_ARTIFACT_SPEC: 2,
  BAD_COMMIT_REF: 2,
  BAD_DURATION: 2,
  BAD_ENVELOPE: 2,
  BAD_ID: 2,
  BAD_PROVIDER_ID: 2,
  BAD_SCHEMA: 2,
  BAD_TIMESTAMP: 2,
  CONFIG_INVALID: 2,
  CONFIG_WOULD_HOLD_SECRETS: 2,
  EFFORT_NOT_SUPPORTED: 2,
  EMPTY_DIFF: 2,
  EMPTY_PAYLOAD: 2,
  EMPTY_PROVIDER_ID: 2,
  EXPIRES_BEFORE_CREATED: 2,
  FORBIDDEN_EVENT_KEY: 2,
  FORBIDDEN_VALUE: 2,
  GIT_FAILED: 2,
  HANDOFF_LOOP: 2,
  IDEMPOTENCY_CONFLICT: 2,
  INPUT_UNREADABLE: 2,
  LIMIT_EXCEEDED: 2,
  LIVE_NOT_AUTHORIZED: 2,
  NO_SUCH_REQUEST: 2,
  NO_SUCH_SESSION: 2,
  NOT_UTF8: 2,
  PAYLOAD_TOO_LARGE: 2,
  READ_ONLY_CALLER: 2,
  REF_IS_CREDENTIAL_PATH: 2,
  REF_OUTSIDE_HOME: 2,
  SELF_SEND: 2,
  SESSION_EXISTS: 2,
  UNKNOWN_ADAPTER: 2,
  UNKNOWN_ARTIFACT_TYPE: 2,
  UNSUPPORTED_PROTOCOL_VERSION: 2,
  WORKSPACE_MISSING: 2,
  WORKSPACE_NOT_ALLOWED: 2,
  WRONG_PROJECT: 2,
  CONFIG_UNREADABLE: 3,
  HOME_NEEDS_IMPORT: 3,
  HOME_TOO_NEW: 3,
  HOME_UNREADABLE: 3,
  INDEX_DAMAGED: 3,
  RECORD_DAMAGED: 3,
} as const;
export type ErrorCode = keyof typeof EXIT_CODES;

export class Q2cError extends Error {
  override readonly name = "Q2cError";
  readonly code: ErrorCode;
  /** How many changes the call had stored when it failed. */
  sideEffects = 0;
  /** The command to run next, where one is more useful than the verb's help. */
  readonly next: string | undefined;

  constructor(code: ErrorCode, detail: string, next?: string, options?: { cause: unknown }) {
    super(detail, options);
    this.code = code;
    this.next = next;
  }

  get exitCode(): 1 | 2 | 3 {
    return EXIT_CODES[this.code];
  }
}

export function usage(detail: string): Q2cError {
  return new Q2cError("USAGE", detail);
}

export function damaged(path: string, cause: string): Q2cError {
  return new Q2cError("RECORD_DAMAGED", `${path} is damaged: ${cause}`, "q2c doctor");
}
