import type { Location } from "../api/location";
import { locateCaller } from "../api/location";
import { printable } from "../security/terminal";
import { shellWord } from "../support/shell";
import { isTty, STDERR, STDOUT, write } from "./stdio";

export const FORMATS = ["json", "text", "jsonl", "mermaid", "otlp"] as const;
export type Format = (typeof FORMATS)[number];

export interface GlobalOptions {
  home?: string;
  format?: Format;
}

/** What every verb needs to know about how it was called. */
export class Invocation {
  readonly location: Location;
  readonly format: Format;
  readonly #homeFlag: string;
  readonly #onTerminal = isTty(STDOUT);

  constructor({ home, format }: GlobalOptions) {
    this.location = locateCaller({ home });
    this.format = format ?? (this.#onTerminal ? "text" : "json");
    this.#homeFlag = home ? ` --home ${shellWord(this.location.root)}` : "";
  }

  /** A q2c command that works when pasted, whichever home this one was given. */
  command(line: string): string {
    return line.startsWith("q2c ") ? line + this.#homeFlag : line;
  }

  /** Prints a result as JSON, or as the text that `text` renders. False when the reader has gone. */
  async print(json: unknown, text: () => Promise<string> | string): Promise<boolean> {
    return this.format === "text" ? write(STDOUT, `${await text()}\n`) : this.printRaw(`${JSON.stringify(json)}\n`);
  }

  /** A line on stderr about what q2c is doing. */
  remark(status: string, text: string): void {
    write(STDERR, `${this.format === "text" || isTty(STDERR) ? text : JSON.stringify({ status, detail: text })}\n`);
  }

  /** Exact in a pipe or a file, and harmless on a terminal. */
  printRaw(text: string): boolean {
    return write(STDOUT, this.#onTerminal ? printable(text) : text);
  }

  printReply(reply: string): boolean {
    return this.printRaw(reply === "" || reply.endsWith("\n") ? reply : `${reply}\n`);
  }
}

export function isDebugging(): boolean {
  return process.env.Q2C_DEBUG === "1";
}
