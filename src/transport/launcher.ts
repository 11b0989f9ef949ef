import { randomUUID } from "node:crypto";
import type { RunProbe } from "../adapters/contract";
import { agentEnvironment } from "../adapters/environment";
import type { ConfiguredAdapter } from "../adapters/registry";
import { attemptName } from "../handoff/attempt-files";
import type { Failure, Launch } from "../handoff/events";
import { delivering, nextAttempt } from "../handoff/moves";
import { parked } from "../handoff/parking";
import type { HandoffRecord } from "../handoff/record";
import { currentAttempt, expiresAt } from "../handoff/record";
import type { Handoff } from "../ledger/handoff";
import { findProgram } from "../process/find";
import { awakeMs, currentScope } from "../process/identity";
import { launchTurn } from "../process/launch";
import { runHelper } from "../process/run";
import { sha256 } from "../protocol/ids";
import { settleManner } from "../sessions/manner";
import { placeOf } from "../sessions/place";
import { seatsOf, Ticket, takeSeats } from "../sessions/seats";
import type { Session } from "../sessions/session";
import { mustLoadSession } from "../sessions/store";
import { removeFile } from "../support/durable";
import { workTreeOf } from "../support/project";
import type { Env } from "../support/surroundings";
import type { Context } from "./context";
import { dispatchOf } from "./message";
import { artifactDrift, checkCredential, checkWorkspace, divergence, helperLimits, missingAdapter } from "./preflight";
import { findOccupant } from "./seating";
import { turnRequest } from "./watch";

export type LaunchResult =
  /** The log moved on, by this call or by another process. */
  | { kind: "moved" }
  | { kind: "launched"; turnId: string }
  /** `behind` holds the session. Else `ticket` is the path of the nearest place in the queue. */
  | { kind: "queued"; behind?: Handoff; ticket?: string };

/** The session that takes the current leg's turn. */
export function sessionOfLeg(context: Context, { origin, leg }: HandoffRecord): Session {
  return mustLoadSession(context.home, leg === "request" ? origin.receiver : origin.sender);
}

/** Starts a handoff's attempts: waits for the session, checks, makes the intent durable, and only then launches. */
export class Launcher {
  readonly #context: Context;
  readonly #handoff: Handoff;
  readonly #signal: AbortSignal | undefined;
  readonly #ticket: Ticket;

  constructor(context: Context, handoff: Handoff, signal: AbortSignal | undefined) {
    this.#context = context;
    this.#handoff = handoff;
    this.#signal = signal;
    this.#ticket = new Ticket(context.home, Date.parse(handoff.record.createdAt), handoff.key);
  }

  leaveQueue(): void {
    this.#ticket.drop();
  }

  async launch(session: Session, onExit: () => void): Promise<LaunchResult> {
    const handoff = this.#handoff;
    const adapter = this.#context.adapters.find(session.profile.adapter);
    if (!adapter) return this.#park(missingAdapter(session.profile.adapter));
    const providerSessionId = session.current?.id ?? adapter.chooseSessionId?.() ?? "";
    const seats = seatsOf(session, providerSessionId);
    const queued = (place: { behind?: Handoff; ticket?: string }): LaunchResult => {
      this.#ticket.hold(seats);
      return { kind: "queued", ...place };
    };
    const ticket = this.#ticket.nextAhead(seats);
    if (ticket) return queued({ ticket });
    // Looking before announcing keeps waiters from waking and blocking each other.
    const early = this.#ticket.isHeld ? await findOccupant(this.#context, seats) : undefined;
    if (early) return queued({ behind: early });

    const claim = takeSeats(this.#context.home, seats, handoff.key, attemptName(nextAttempt(handoff.record)));
    const attemptsBefore = handoff.record.attempts.length;
    try {
      const behind = await findOccupant(this.#context, seats, claim);
      if (behind) return queued({ behind });
      this.leaveQueue();
      const binding = JSON.stringify(session.current);
      session.refresh();
      // The turn before this one may have bound the session.
      if (JSON.stringify(session.current) !== binding) return { kind: "moved" };
      return await this.#start(this.#plan(session, adapter, providerSessionId), adapter, onExit);
    } finally {
      // With an attempt on record, the seat is freed when its turn is seen to be over.
      if (handoff.record.attempts.length === attemptsBefore) removeFile(claim);
    }
  }

  async #start(plan: Plan, adapter: ConfiguredAdapter, onExit: () => void): Promise<LaunchResult> {
    const [context, handoff] = [this.#context, this.#handoff];
    const limits = { signal: this.#signal, until: expiresAt(handoff.record) };
    const isCalledOff = (): boolean => limits.signal?.aborted === true || Date.now() >= limits.until;
    const failure = checkWorkspace(plan.workspace) ?? (await checkCredential(context, adapter, limits));
    const drift = failure ? "" : await artifactDrift(context, handoff);
    if (isCalledOff()) return { kind: "moved" };
    if (failure || (drift && handoff.record.manualRetries === 0)) return this.#park(failure ?? divergence(drift));

    const { text, input } = dispatchOf(handoff, adapter, plan);
    const launch = { ...plan, sent_sha256: sha256(text), awake_ms: awakeMs() };
    await handoff.append([
      ...(drift ? [{ ev: "artifact_drift", note: drift } as const] : []),
      delivering(handoff.record, launch),
    ]);
    const attempt = handoff.record.attempts.find((candidate) => candidate.launch.turn_id === launch.turn_id);
    if (!attempt) return { kind: "moved" };

    const { workspace, session, turn_id: turnId } = launch;
    const env = (): Env => ({
      ...agentEnvironment(context.adapters.all, context.env),
      // Some agents trust this over the directory that they are started in.
      PWD: workspace,
      Q2C_HOME: handoff.home.root,
      Q2C_SESSION: session,
      Q2C_PARENT: handoff.id,
    });
    const run: RunProbe = ([program, ...args]) =>
      runHelper(
        [findProgram(program, context) ?? program, ...args],
        { cwd: workspace, env: env() },
        helperLimits(context.env, limits),
      );
    const command = await adapter.command(turnRequest(handoff, attempt), { ...input, run });
    const orphan = context.orphanTurns === true;
    await launchTurn(
      { turn: handoff.turn(attempt), command, text, workspace, caller: context, env, orphan, isCalledOff },
      onExit,
    );
    return { kind: "launched", turnId };
  }

  async #park(failure: Failure): Promise<LaunchResult> {
    await this.#handoff.append([parked(this.#handoff.record, failure, "did-not-run")]);
    return { kind: "moved" };
  }

  #plan(session: Session, adapter: ConfiguredAdapter, provider_session_id: string): Plan {
    const { record } = this.#handoff;
    const { current } = session;
    const { usage, cost_usd } = session.totals ?? {};
    return {
      turn_id: randomUUID(),
      scope: currentScope(),
      session: session.id,
      adapter: adapter.name,
      provider_session_id,
      fresh: !current,
      unproven: current?.proven === false,
      bindings: session.bindings.length,
      ...this.#place(session),
      // `send`'s own flags are about the receiver.
      ...settleManner(adapter, session, record.leg === "request" ? record.origin : {}),
      route: currentAttempt(record)?.outcome?.busy?.route ?? "",
      totals: current ? { usage, cost_usd } : undefined,
    };
  }

  #place(session: Session): Pick<Plan, "workspace" | "pinned"> {
    const { leg, origin } = this.#handoff.record;
    const sent = origin.workspace || this.#context.cwd;
    if (leg === "request" && this.#handoff.header().workspace_ref) return { workspace: sent, pinned: true };
    const own = placeOf(this.#context.home, session);
    // The session may have had its first turn while this handoff waited, and never takes it to another project.
    const isOwn = own && (leg === "result" || own.path === sent || workTreeOf(own.path) === workTreeOf(sent));
    return isOwn ? { workspace: own.path, pinned: own.explicit || undefined } : { workspace: sent };
  }
}

type Plan = Omit<Launch, "sent_sha256">;
