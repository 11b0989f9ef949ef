import { stat } from "node:fs";

/** For jobs with many syncs in flight. It must come before the first, which fixes the size of Node's thread pool. */
export function widenSyncPool(): void {
  if (process.env.UV_THREADPOOL_SIZE) return;
  process.env.UV_THREADPOOL_SIZE = "16";
  stat("/", () => {});
  delete process.env.UV_THREADPOOL_SIZE;
}
