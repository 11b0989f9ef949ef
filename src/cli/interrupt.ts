export const EXIT_INTERRUPTED = 130;

/** Turns the first Ctrl-C into an abort. A second one ends the process as usual. */
export function abortOnInterrupt(): AbortSignal {
  const controller = new AbortController();
  process.once("SIGINT", () => controller.abort());
  return controller.signal;
}
