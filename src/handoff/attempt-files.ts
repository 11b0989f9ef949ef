import type { Attempt, HandoffRecord } from "./record";

/** What one attempt leaves in its handoff's directory. */
export interface AttemptFiles {
  /** The bytes that the agent was sent. */
  stdin: string;
  stdout: string;
  stderr: string;
  /** Who owns the attempt, and then the agent's exit status. */
  status: string;
  /** The text that the gates judged. */
  reply: string;
  /** A file that an adapter gives its agent, such as a policy, by its ending. */
  extra(ending: string): string;
}

type Numbered = Pick<Attempt, "leg" | "number">;

export function attemptName({ leg, number }: Numbered): string {
  return `${leg}-${number}`;
}

export function replyFileName(attempt: Numbered): string {
  return `${attemptName(attempt)}.reply`;
}

export function attemptFiles(directory: string, attempt: Numbered): AttemptFiles {
  const extra = (ending: string): string => `${directory}/${attemptName(attempt)}.${ending}`;
  return {
    stdin: extra("stdin"),
    stdout: extra("stdout"),
    stderr: extra("stderr"),
    status: extra("status"),
    reply: `${directory}/${replyFileName(attempt)}`,
    extra,
  };
}

/** The latest attempt, in the leg that the handoff is in, whose text did not pass the gates. */
export function unverifiedAttempt(record: HandoffRecord): Attempt | undefined {
  return record.attempts.findLast(({ leg, outcome }) => leg === record.leg && outcome?.unverified_sha256);
}

export function unverifiedReplyFile(directory: string, record: HandoffRecord): string | undefined {
  const attempt = unverifiedAttempt(record);
  return attempt && attemptFiles(directory, attempt).reply;
}
