import pLimit from "p-limit";

export const DEFAULT_JOBS = 4;
/** How far ahead of the running items to look for others that could run. It bounds the memory. */
const LOOK_AHEAD = 2048;

export interface Lanes<T> {
  jobs: number;
  laneOf(item: T): unknown;
  /** How many ordinary items this one counts as. */
  weightOf?(item: T): number;
  run(item: T): Promise<void>;
}

/** Runs up to `jobs` items at once. Items that share a lane keep their order, and one waiting takes no job. */
export async function inLanes<T>(
  items: Iterable<T> | AsyncIterable<T>,
  { jobs, laneOf, weightOf, run }: Lanes<T>,
): Promise<void> {
  const withJob = pLimit(jobs);
  const tails = new Map<unknown, Promise<void>>();
  const errors: unknown[] = [];
  let held = 0;
  let wake: (() => void) | undefined;
  try {
    for await (const item of items) {
      if (errors.length > 0) break;
      const [lane, weight] = [laneOf(item), weightOf?.(item) ?? 1];
      held += weight;
      const tail: Promise<void> = Promise.resolve(tails.get(lane))
        .then(() => withJob(() => (errors.length > 0 ? undefined : run(item))))
        .catch((error: unknown) => void errors.push(error))
        .then(() => {
          if (tails.get(lane) === tail) tails.delete(lane);
          held -= weight;
          wake?.();
        });
      tails.set(lane, tail);
      while (held >= LOOK_AHEAD + jobs) await new Promise<void>((resume) => (wake = resume));
    }
  } finally {
    // What is running is finished even after an error, so that no reply is left behind.
    await Promise.all(tails.values());
  }
  if (errors.length > 0) throw errors[0];
}
