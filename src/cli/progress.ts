import type { Handoff } from "../ledger/handoff";
import type { Waiting } from "../transport/drive";
import type { Invocation } from "./invocation";
import { isTerminal, STDERR, write } from "./stdio";

const HINT_AFTER_MS = 2000;
const REDRAW_MS = 200;
const CLEAR_LINE = "\r\x1b[K";

type Render = (handoff: Handoff, elapsedMs: number, waiting: Waiting | undefined) => string[];

/** What a waiting `send` shows on stderr: once, how to join it again, and on a terminal, a live status. */
export class Progress {
  readonly #timers: NodeJS.Timeout[];
  #waiting: Waiting | undefined;
  #linesShown = 0;

  static async start(invocation: Invocation, handoff: Handoff): Promise<Progress> {
    const live = isTerminal(STDERR) && process.env.TERM !== "dumb";
    return new Progress(invocation, handoff, live ? (await import("./text/progress")).progressLines : undefined);
  }

  private constructor(invocation: Invocation, handoff: Handoff, render: Render | undefined) {
    const startedAt = Date.now();
    const join = invocation.command(`q2c send --join ${handoff.id}`);
    const hint =
      render || invocation.format === "text"
        ? `If this wait is cut short: ${join}`
        : JSON.stringify({ status: "waiting", request_id: handoff.id, join });
    this.#timers = [setTimeout(() => this.#show([], `${hint}\n`), HINT_AFTER_MS)];
    if (render)
      this.#timers.push(
        setInterval(() => this.#show(render(handoff, Date.now() - startedAt, this.#waiting)), REDRAW_MS),
      );
  }

  readonly update = (waiting: Waiting): void => {
    this.#waiting = waiting;
  };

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
