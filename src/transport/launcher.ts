import { randomUUID } from "node:crypto";
import type { Adapter } from "../adapters/contract";
import { agentEnvironment } from "../adapters/environment";
import type { ConfiguredAdapter } from "../adapters/registry";
import { attemptName } from "../handoff/attempt-files";
import type { Failure, Launch, NewEvent } from "../handoff/events";
import { delivering, nextAttempt } from "../handoff/moves";
import { parked } from "../handoff/parking";
import { currentAttempt, type HandoffRecord } from "../handoff/record";
import type { Handoff } from "../ledger/handoff";
import { currentScope } from "../process/identity";
import { launchTurn } from "../process/launch";
import { replyByReference, requestText, resultText } from "../protocol/dispatch";
import { sha256 } from "../protocol/ids";
import { seatsOf, Ticket, takeSeats } from "../sessions/seats";
import type { Session } from "../sessions/session";
import { mustLoadSession } from "../sessions/store";
import { removeFile } from "../support/durable";
import type { Env } from "../support/surroundings";
import type { Context } from "./context";
import { artifactDrift, checkCredential, checkWorkspace } from "./preflight";
import { findOccupant } from "./seating";
import { turnRequest } from "./watch";

export type LaunchResult =
  /** The log moved on, by this call or by another process. */
  { kind: "moved" } | { kind: "launched"; turnId: string } | { kind: "queued"; behind?: Handoff };

export function fitsAdapter(adapter: Adapter, text: string): boolean {
  const max = adapter.maxInputChars;
  if (max === undefined || text.length <= max) return true;
  return text.length <= 2 * max && text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0) <= max;
}

/** The session that takes the current leg's turn. */
export function sessionOfLeg(context: Context, { origin, leg }: HandoffRecord): Session {
  return mustLoadSession(context.home, leg === "request" ? origin.receiver : origin.sender);
}

/** Starts a handoff's attempts: waits for the session, checks, makes the intent durable, and only then launches. */
export class Launcher {
  readonly #context: Context;
  readonly #handoff: Handoff;
  readonly #ticket: Ticket;

  constructor(context: Context, handoff: Handoff) {
    this.#context = context;
    this.#handoff = handoff;
    this.#ticket = new Ticket(context.home, Date.parse(handoff.record.createdAt), handoff.key);
  }

  leaveQueue(): void {
    this.#ticket.drop();
  }

  async launch(session: Session, adapter: ConfiguredAdapter, onExit: (turnId: string) => void): Promise<LaunchResult> {
    const handoff = this.#handoff;
    const plan = this.#plan(session, adapter);
    const seats = seatsOf(session, plan.provider_session_id);
    const queued = (behind?: Handoff): LaunchResult => {
      this.#ticket.hold(seats);
      return { kind: "queued", behind };
    };
    if (this.#ticket.isBehindOthers(seats)) return queued();
    // Looking before announcing keeps waiters from waking and blocking each other.
    const early = this.#ticket.isHeld ? await findOccupant(this.#context, seats) : undefined;
    if (early) return queued(early);
    const claim = takeSeats(this.#context.home, seats, handoff.key, attemptName(nextAttempt(handoff.record)));
    let seated = false;
    try {
      const occupant = await findOccupant(this.#context, seats, claim);
      if (occupant) return queued(occupant);
      this.leaveQueue();
      const binding = JSON.stringify(session.current);
      session.refresh();
      // The turn before this one may have bound the session.
      if (JSON.stringify(session.current) !== binding) return { kind: "moved" };
      const before = await this.#check(plan, adapter);
      if (before.at(-1)?.ev === "delivery_failed") {
        await handoff.append(before);
        return { kind: "moved" };
      }
      const text = this.#text(adapter);
      const launch = { ...plan, sent_sha256: sha256(text) };
      seated = await handoff.append([...before, delivering(handoff.record, launch)]);
      const attempt = handoff.record.attempts.find((candidate) => candidate.launch.turn_id === launch.turn_id);
      if (!attempt) return { kind: "moved" };
      const caller = this.#context;
      const command = await adapter.command(turnRequest(handoff, attempt));
      const env = (): Env => ({
        ...agentEnvironment(caller.adapters.all, caller.env),
        Q2C_HOME: handoff.home.root,
        Q2C_SESSION: session.id,
        Q2C_PARENT: handoff.id,
      });
      const turn = handoff.turn(attempt);
      await launchTurn({ turn, command, text, workspace: launch.workspace, caller, env }, () => onExit(launch.turn_id));
      return { kind: "launched", turnId: launch.turn_id };
    } finally {
      if (!seated) removeFile(claim);
    }
  }

  #plan(session: Session, adapter: ConfiguredAdapter): Omit<Launch, "sent_sha256"> {
    const { record } = this.#handoff;
    const { current, profile } = session;
    // `send`'s own flags are about the receiver.
    const asked = record.leg === "request" ? record.origin : undefined;
    return {
      turn_id: randomUUID(),
      scope: currentScope(),
      session: session.id,
      adapter: adapter.name,
      provider_session_id: current?.id ?? adapter.chooseSessionId?.() ?? "",
      fresh: !current,
      unproven: current?.proven === false,
      bindings: session.bindings.length,
      workspace: asked?.workspace || profile.workspace || record.origin.workspace || this.#context.cwd,
      access: session.access(adapter, asked?.access),
      model: asked?.model ?? profile.model ?? adapter.settings.model ?? "",
      route: currentAttempt(record)?.outcome?.busy?.route ?? "",
    };
  }

  /** The events that come before the launch; the last one parks the handoff if it must not go ahead. */
  async #check(plan: Pick<Launch, "workspace">, adapter: ConfiguredAdapter): Promise<NewEvent[]> {
    const handoff = this.#handoff;
    const park = (failure: Failure): NewEvent[] => [parked(handoff.record, failure, "did-not-run")];
    const failure = checkWorkspace(plan.workspace) ?? (await checkCredential(this.#context, adapter));
    if (failure) return park(failure);
    const drift = await artifactDrift(this.#context, handoff);
    if (drift === "") return [];
    if (handoff.record.manualRetries > 0) return [{ ev: "artifact_drift", note: drift }];
    return park({
      failure_class: "UNKNOWN",
      reason_code: "ARTIFACT_DIVERGED",
      why: `an artifact changed after it was enqueued: ${drift}`,
    });
  }

  #text(adapter: Adapter): string {
    const handoff = this.#handoff;
    const { origin, reply } = handoff.record;
    if (!reply) return requestText(handoff.envelope(), origin.nonce);
    const header = handoff.header();
    const whole = resultText(header, origin.nonce, handoff.reply() ?? "");
    return fitsAdapter(adapter, whole)
      ? whole
      : resultText(header, origin.nonce, replyByReference(handoff.path(reply.file), reply.sha256));
  }
}
