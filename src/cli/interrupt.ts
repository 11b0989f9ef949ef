export const EXIT_INTERRUPTED = 130;

/** Turns the first Ctrl-C into something that a wait can act on. A second one ends the process as usual. */
export class Interrupt {
  aborted = false;
  readonly #listeners = new Set<() => void>();

  constructor() {
    process.once("SIGINT", () => {
      this.aborted = true;
      for (const listener of this.#listeners) listener();
    });
  }

  /** Returns the function that stops listening. */
  onAbort(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
