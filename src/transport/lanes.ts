import pMap from "p-map";

export const DEFAULT_JOBS = 4;

/** Runs up to `jobs` items at once. Items that share a lane keep their order, and one waiting takes no job. */
export async function inLanes<T>(
  items: readonly T[],
  laneOf: (item: T) => unknown,
  jobs: number,
  run: (item: T) => Promise<void>,
): Promise<void> {
  const lanes = new Map<unknown, T[]>();
  for (const item of items) {
    const name = laneOf(item);
    const lane = lanes.get(name) ?? [];
    lane.push(item);
    lanes.set(name, lane);
  }
  const runLane = async (lane: readonly T[]): Promise<void> => {
    for (const item of lane) await run(item);
  };
  await pMap(lanes.values(), runLane, { concurrency: jobs });
}
