import type { Progress } from "../api/wait";
import type { Invocation } from "./invocation";
import { isTty, STDERR, write } from "./stdio";

const HINT_AFTER_MS = 2000;
const REDRAW_MS = 200;
const CLEAR_LINE = "\r\x1b[K";

type Render = (progress: Progress, elapsedMs: number) => string[];

/** What a waiting `send` shows on stderr: once, how to join it again, and on a terminal, a live status. */
export class ProgressDisplay {
  readonly #invocation: Invocation;
  readonly #render: Render | undefined;
  readonly #timers: NodeJS.Timeout[] = [];
  #latest: Progress | undefined;
  #linesShown = 0;

  static async create(invocation: Invocation): Promise<ProgressDisplay> {
    const live = isTty(STDERR) && process.env.TERM !== "dumb";
    return new ProgressDisplay(invocation, live ? (await import("./text/progress")).progressLines : undefined);
  }

  private constructor(invocation: Invocation, render: Render | undefined) {
    this.#invocation = invocation;
    this.#render = render;
  }

  readonly update = (progress: Progress): void => {
    if (!this.#latest) this.#start(progress);
    this.#latest = progress;
  };

  #start(first: Progress): void {
    const render = this.#render;
    const startedAt = Date.now();
    const { request_id } = first;
    const join = this.#invocation.command(`q2c send --join ${request_id}`);
    const hint =
      render || this.#invocation.format === "text"
        ? `If this wait is cut short: ${join}`
        : JSON.stringify({ status: "waiting", request_id, join });
    this.#timers.push(setTimeout(() => this.#show([], `${hint}\n`), HINT_AFTER_MS));
    if (render)
      this.#timers.push(
        setInterval(() => this.#show(render(this.#latest ?? first, Date.now() - startedAt)), REDRAW_MS),
      );
  }

  end(): void {
    for (const timer of this.#timers) clearTimeout(timer);
    this.#show([]);
  }

  /** Replaces the live lines, printing `above` for good. */
  #show(lines: readonly string[], above = ""): void {
    const erase = this.#linesShown > 0 ? CLEAR_LINE + `\x1b[A${CLEAR_LINE}`.repeat(this.#linesShown - 1) : "";
    write(STDERR, erase + above + lines.join("\n"));
    this.#linesShown = lines.length;
  }
}
