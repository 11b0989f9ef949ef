import { excerpt } from "../security/redact";

/** More than this is not held, and the turn does not pass. */
export const MAX_REPLY_CHARS = 64 * 1024 * 1024;
/** A message this long may be the answer although it lacks the bind line. */
export const LONG_MESSAGE_CHARS = 400;
const PRUNE_EVERY = 1000;
const MAX = { commands: 50, files: 100, denied: 20, pending: 200 };
// Redaction sees this much of a command, and the trace the start of what it leaves.
const HELD_CHARS = 4096;
const SHOWN_CHARS = 300;

export interface Message {
  text: string;
  /** The vendor's name for it. */
  id?: string;
}

export interface ToolCall {
  tool: string;
  /** The shell command, if it is one. */
  command?: string;
  /** The file or other thing that it is aimed at. */
  target?: string;
}

export interface ToolResult {
  exitCode?: number | null;
  files?: readonly string[];
  denied?: boolean;
}

/** What a turn's tool events show. `omitted` counts the entries beyond the caps. */
export interface Deeds {
  commands: { command: string; exit_code: number | null }[];
  files: string[];
  denied: { tool: string; detail?: string }[];
  omitted?: number;
}

/** One turn's own top-level messages, in order, and its tool calls. It belongs to no vendor, and its memory is bounded. */
export class Account {
  messages: Message[] = [];
  overflowed = false;
  #chars = 0;
  #pruneAt = PRUNE_EVERY;
  /** The next text belongs to the last message. */
  #open = false;
  #ending = "";
  readonly #pending = new Map<string, ToolCall>();
  readonly #deeds: Deeds = { commands: [], files: [], denied: [] };

  /** A whole message. */
  say(text: string, id?: string): void {
    this.extend(text, id);
    this.endMessage();
  }

  /** A piece of a message that is still coming. */
  extend(piece: string, id?: string): void {
    if (piece === "" || this.overflowed) return;
    // Where nothing marks a boundary, a bind line must still not run into its neighbour.
    const apart = /[0-9a-f]{16}$/.test(this.#ending) && this.#ending.includes("Q2C-BIND") && /^\p{Lu}/u.test(piece);
    const last = this.#open && !apart ? this.messages.at(-1) : undefined;
    if (last) last.text += piece;
    else this.messages.push({ text: piece, id });
    this.#ending = ((last ? this.#ending : "") + piece.slice(-32)).slice(-32);
    this.#open = true;
    this.#chars += piece.length;
    if (this.messages.length > this.#pruneAt || this.#chars > MAX_REPLY_CHARS) this.#prune();
  }

  endMessage(): void {
    this.#open = false;
  }

  /** The last message was cut off, so the next text carries it on. */
  continueMessage(): void {
    this.#open = true;
  }

  /** The vendor has thrown away the message that was coming. */
  abandonMessage(): void {
    if (this.#open) this.keep((message) => message !== this.messages.at(-1));
  }

  /** Leaves out messages that have turned out not to be this turn's own. */
  keep(isOwn: (message: Message, index: number) => boolean): void {
    this.messages = this.messages.filter(isOwn);
    this.#open = false;
    this.#chars = this.messages.reduce((sum, { text }) => sum + text.length, 0);
  }

  beginTool(id: string, { tool, command, target }: ToolCall): void {
    if (this.#pending.size >= MAX.pending && !this.#pending.has(id))
      this.endTool(this.#pending.keys().next().value ?? "", {});
    this.#pending.set(id, { tool: held(tool), command: command && held(command), target: target && held(target) });
  }

  endTool(id: string, { exitCode = null, files = [], denied }: ToolResult): void {
    const call = this.#pending.get(id);
    this.#pending.delete(id);
    if (!call) return;
    if (denied) this.#add("denied", { tool: call.tool, detail: call.command ?? call.target });
    else if (call.command) this.#add("commands", { command: call.command, exit_code: exitCode });
    for (const file of files.map(held)) if (!this.#deeds.files.includes(file)) this.#add("files", file);
  }

  /** Redacted and capped. A command that never ended has no exit status. */
  deeds(): Deeds {
    for (const id of this.#pending.keys()) this.endTool(id, {});
    const { commands, files, denied, omitted } = this.#deeds;
    const shown = (text: string): string => excerpt(text, SHOWN_CHARS);
    return {
      commands: commands.map(({ command, exit_code }) => ({ command: shown(command), exit_code })),
      files: files.map(shown),
      denied: denied.map(({ tool, detail }) => ({ tool: shown(tool), detail: detail && shown(detail) })),
      omitted,
    };
  }

  /** Keeps the latest, as a turn's last commands say the most about how it ended. */
  #add<List extends "commands" | "files" | "denied">(name: List, entry: Deeds[List][number]): void {
    const list: Deeds[List][number][] = this.#deeds[name];
    if (list.push(entry) <= MAX[name]) return;
    list.shift();
    this.#deeds.omitted = (this.#deeds.omitted ?? 0) + 1;
  }

  /** Drops the narration that can never be picked. */
  #prune(): void {
    const { messages } = this;
    const mayBind = (message: Message | undefined): boolean => !message || /q2c.bind/i.test(message.text);
    this.keep(
      (message, index) =>
        message.text.length >= LONG_MESSAGE_CHARS ||
        index >= messages.length - 2 ||
        mayBind(message) ||
        mayBind(messages[index + 1]),
    );
    this.#open = true;
    this.#pruneAt = 2 * this.messages.length + PRUNE_EVERY;
    this.overflowed = this.#chars > MAX_REPLY_CHARS || this.messages.length > 100 * PRUNE_EVERY;
  }
}

function held(text: string): string {
  // A slice would keep the whole of a huge string alive.
  return text.length > HELD_CHARS ? Buffer.from(text.slice(0, HELD_CHARS)).toString() : text;
}
