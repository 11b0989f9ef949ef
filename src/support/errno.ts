/** The `errno` name of a failed system call, else "". */
export function errnoOf(error: unknown): string {
  const code = error instanceof Error && "code" in error ? String(error.code) : "";
  return /^E[A-Z\d]+$/.test(code) ? code : "";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs a system call for which some failures are an answer, and gives `undefined` for those. */
export function unless<T>(expected: readonly string[], call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (expected.includes(errnoOf(error))) return undefined;
    throw error;
  }
}

/** Whether a system call succeeded, where the `expected` failures mean "no". */
export function succeeds(expected: readonly string[], call: () => void): boolean {
  return unless(expected, () => [call()]) !== undefined;
}

export function isDiskFull(error: unknown): boolean {
  return ["ENOSPC", "EDQUOT"].includes(errnoOf(error));
}
