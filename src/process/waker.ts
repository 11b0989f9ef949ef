import { type FSWatcher, watch } from "node:fs";
import { unless } from "../support/errno";

const POLL_MS = 500;
const BLIND_POLL_MS = 100;
const PAUSE_MS = 25;
// An agent that streams output would otherwise wake q2c for every write.
const SETTLE_MS = 15;

/** Sleeps until a watched directory changes, `wake` is called, the signal aborts, or a slow poll comes round. */
export class Waker {
  readonly #watchers = new Map<string, FSWatcher | undefined>();
  #due = Number.POSITIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;
  #resume: (() => void) | undefined;

  readonly #signal: AbortSignal | undefined;
  readonly #onAbort = (): void => this.wake();

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
    signal?.addEventListener("abort", this.#onAbort);
  }

  wake(inMs = 0): void {
    const due = Date.now() + inMs;
    if (due >= this.#due) return;
    this.#due = due;
    this.#schedule();
  }

  /** A short wait that sets up no watch. */
  pause(): Promise<void> {
    return this.#sleep(Date.now() + PAUSE_MS);
  }

  /** `paths` are directories or files. */
  wait(paths: readonly string[], until = Number.POSITIVE_INFINITY, pollMs = POLL_MS): Promise<void> {
    this.#watch(paths);
    const blind = [...this.#watchers.values()].includes(undefined);
    return this.#sleep(Math.min(until, Date.now() + (blind ? BLIND_POLL_MS : pollMs)));
  }

  async #sleep(until: number): Promise<void> {
    this.#due = Math.min(this.#due, until);
    await new Promise<void>((resume) => {
      this.#resume = resume;
      this.#schedule();
    });
    this.#resume = undefined;
    this.#due = Number.POSITIVE_INFINITY;
  }

  close(): void {
    this.#signal?.removeEventListener("abort", this.#onAbort);
    this.#watch([]);
  }

  #schedule(): void {
    if (!this.#resume) return;
    clearTimeout(this.#timer);
    const delay = this.#due - Date.now();
    if (delay <= 0) setImmediate(this.#resume);
    else this.#timer = setTimeout(this.#resume, delay);
  }

  #watch(directories: readonly string[]): void {
    for (const [directory, watcher] of this.#watchers) {
      if (directories.includes(directory)) continue;
      watcher?.close();
      this.#watchers.delete(directory);
    }
    for (const directory of directories.filter((name) => !this.#watchers.has(name))) {
      // The system's supply of watches can run out; polling then has to do.
      const watcher = unless(["EMFILE", "ENOSPC", "ENOENT", "ENOSYS"], () =>
        watch(directory, (_, name) => this.wake(name?.endsWith(".status") ? 0 : SETTLE_MS)),
      );
      this.#watchers.set(
        directory,
        watcher?.on("error", () => this.wake()),
      );
      // What changed before the watch began raises no event.
      this.wake();
    }
  }
}
