export const EXIT_INTERRUPTED = 130;

/** Turns the first Ctrl-C into an abort. A second one ends the process as usual. */
export function abortOnInterrupt(): AbortSignal {
  const controller = new AbortController();
  process.once("SIGINT", () => controller.abort());
  return controller.signal;
}

/** For many handoffs: the first Ctrl-C starts nothing new, the second cancels, and a third ends the process. */
export function drainThenAbort(onDrain: () => void): { drain: AbortSignal; signal: AbortSignal } {
  const [first, second] = [new AbortController(), new AbortController()];
  const onInterrupt = (): void => {
    if (first.signal.aborted) {
      process.off("SIGINT", onInterrupt);
      second.abort();
    } else {
      first.abort();
      onDrain();
    }
  };
  process.on("SIGINT", onInterrupt);
  return { drain: first.signal, signal: second.signal };
}
