import { statSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import type { Receipt } from "../ack-gate/receipt";
import type { Adapter, Parser, TurnRequest } from "../adapters/contract";
import type { Evidence } from "../handoff/decide";
import type { Attempt } from "../handoff/record";
import type { TurnStatus } from "../handoff/turn";
import type { Handoff } from "../ledger/handoff";
import { awakeMs } from "../process/identity";
import { FrameReader, MAX_FRAME_BYTES, readTail } from "../process/output";
import type { TurnRef } from "../process/status";

export function turnRequest(handoff: Handoff, attempt: Attempt): TurnRequest {
  const {
    turn_id,
    provider_session_id,
    fresh,
    workspace,
    access,
    model,
    effort,
    allow = [],
    pinned = false,
    route,
  } = attempt.launch;
  return {
    turnId: turn_id,
    role: attempt.leg === "request" ? "receiver" : "sender",
    providerSessionId: provider_session_id,
    fresh,
    workspace,
    access,
    model,
    effort,
    allow,
    pinned,
    route,
    extraFile: handoff.turn(attempt).files.extra,
  };
}

/** Reads one attempt's output through its adapter's parser, as it grows and when it is over. */
export class TurnWatch {
  readonly attempt: Attempt;
  readonly adapter: Adapter;
  readonly turn: TurnRef;
  /** When the latest output was first seen. */
  outputAt: number | undefined;
  #closedAwakeMs: number | undefined;
  readonly #parser: Parser;
  readonly #reader: FrameReader;

  constructor(handoff: Handoff, attempt: Attempt, adapter: Adapter) {
    this.attempt = attempt;
    this.adapter = adapter;
    this.turn = handoff.turn(attempt);
    this.#parser = adapter.parser(turnRequest(handoff, attempt));
    this.#reader = new FrameReader(this.turn.files.stdout, (frame) => this.#parser.frame(frame));
  }

  get receipt(): Receipt {
    return this.#parser.receipt;
  }

  /** What `decide` needs to know of a running turn. */
  evidence(now: number): Pick<Evidence, "closedAt" | "outputBytes" | "trouble"> {
    const sizes = [this.turn.files.stdout, this.turn.files.stderr].map(
      (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0,
    );
    return {
      closedAt: this.#closedAwakeMs && now - (awakeMs() - this.#closedAwakeMs),
      outputBytes: sizes.reduce((a, b) => a + b),
      trouble: this.receipt.trouble,
    };
  }

  read(): void {
    if (!this.#reader.read(false)) return;
    this.outputAt = Date.now();
    if (this.#parser.receipt.terminal !== "absent") this.#closedAwakeMs ??= awakeMs();
  }

  /** The whole receipt, and the end of stderr. The watch is spent afterwards. */
  finish(status: TurnStatus): { receipt: Receipt; stderrTail: string } {
    const stderrTail = stripVTControlCharacters(readTail(this.turn.files.stderr)).replace(this.#parser.noise ?? "", "");
    this.#reader.read(true);
    this.#parser.finish(status.kind === "exited" ? status.exitCode : null, stderrTail);
    const receipt = { ...this.receipt };
    if (this.#reader.cutShort) {
      // What was cut off may have been the real record.
      receipt.record = undefined;
      receipt.error ??= "its last JSON line is cut short";
    }
    if (this.#reader.oversized && !receipt.record)
      receipt.error ??= `a line of its output is over ${MAX_FRAME_BYTES / 2 ** 20} MiB`;
    return { receipt, stderrTail };
  }
}
