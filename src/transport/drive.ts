import { decide, type Step } from "../handoff/decide";
import type { NewEvent } from "../handoff/events";
import { cancelled, observed, progressed } from "../handoff/moves";
import type { Actor, StepOf } from "../handoff/perform";
import { perform } from "../handoff/perform";
import { type Attempt, awaitsReceiver, currentAttempt, expiresAt } from "../handoff/record";
import type { TurnStatus } from "../handoff/turn";
import type { Handoff } from "../ledger/handoff";
import { FILES } from "../ledger/handoff";
import { settle } from "../ledger/unsettled";
import { stopTurn } from "../process/group";
import { awakeMs, currentScope } from "../process/identity";
import { ownTurns, revoke, turnStatus, turnVariable } from "../process/status";
import { Waker } from "../process/waker";
import { isTerminalState } from "../protocol/transitions";
import { excerpt } from "../security/redact";
import { recordInSession } from "./binding";
import { collect } from "./collect";
import type { Context } from "./context";
import { DriverClaim } from "./driver-claim";
import { Launcher, sessionOfLeg } from "./launcher";
import { hasLiveDriver, isInOtherHands } from "./liveness";
import { pendingBefore, unfinishedChildren } from "./relatives";
import { vacate } from "./seating";
import { TurnWatch } from "./watch";

// Progress enters the log after 5 s, 15 s, 45 s and so on: eight events in a four-hour turn.
const FIRST_PROGRESS_MS = 5000;
const ACTIVITY_CHARS = 160;
// Far back in a queue, a waiter is woken by the ticket before its own, and polls only in case that one's owner dies.
const QUEUE_POLL_MS = 4000;
// An earlier line of a batch is driven in short stretches, so that this handoff's own cancel is noticed.
const STRETCH_MS = 2500;

export interface DriveOptions {
  /** When to stop waiting. */
  deadline?: number;
  /** Ends the wait early. */
  signal?: AbortSignal;
  /** Send a parked handoff again, unless something is running or finished that can be collected. */
  retry?: boolean;
  /** Do what is due now, but launch nothing and wait for nothing. */
  passive?: boolean;
  /** Once this has aborted, a handoff that has had no turn yet stays queued. */
  holdBack?: AbortSignal;
  /** This is the q2c in the background, which has nobody to leave a launch to. */
  isRelay?: boolean;
  onWait?(waiting: Waiting): void;
}

export interface Waiting {
  for: string;
  activity?: string;
  outputAt?: number;
}

export interface Stop {
  /** `rest`: nothing is left for a driver to do. `live`: the next launch needs `Q2C_LIVE`. */
  at: "rest" | "waiting" | "live" | "held";
  waiting?: Waiting;
  /** The steps this call performed. */
  did: Set<Step["do"]>;
}

/** The one loop behind every command that moves a handoff: read the evidence, decide, act. */
export async function drive(context: Context, handoff: Handoff, options: DriveOptions = {}): Promise<Stop> {
  const driver = new Driver(context, handoff, options);
  try {
    return await driver.run();
  } finally {
    driver.close();
  }
}

/** A turn whose q2c has died would otherwise hold its session, and all who wait for it, past every limit. */
async function endIfOverdue(context: Context, holder: Handoff): Promise<void> {
  const attempt = currentAttempt(holder.record);
  const now = Date.now();
  const evidence = {
    now,
    turn: attempt && turnStatus(holder.turn(attempt)),
    sleptMs: sleptSince(attempt, now),
    launching: true,
    retry: false,
  };
  const overdue = ["expire", "time-out", "stop"].includes(decide(holder.record, evidence, context.config).do);
  if (overdue && !hasLiveDriver(holder)) await drive(context, holder, { passive: true });
}

/** How far the wall clock has run ahead of the time that the machine was awake. */
function sleptSince(attempt: Attempt | undefined, now: number): number {
  const launchedMs = attempt?.launch.awake_ms;
  if (!attempt || launchedMs === undefined || attempt.launch.scope !== currentScope()) return 0;
  return now - Date.parse(attempt.at) - (awakeMs() - launchedMs);
}

/** Steps that any process may take; the others are left to the handoff's one driver. */
function isOpenToAll(step: Step, terminal: boolean): boolean {
  return (
    step.do === "expire" ||
    step.do === "rest" ||
    step.do === "stop" ||
    (terminal && (step.do === "revoke" || step.do === "judge"))
  );
}

/** `watch` is a path to watch beside the handoff's own directory. */
type Pause = Waiting & { until?: number; watch?: string; pollMs?: number };

/** What follows a step: a wait, the end of this drive, or (`undefined`) the next step at once. */
type Next = Pause | Stop["at"] | undefined;

class Driver implements Actor<Promise<Next>> {
  readonly #context: Context;
  readonly #handoff: Handoff;
  readonly #options: DriveOptions;
  readonly #launcher: Launcher;
  readonly #claim: DriverClaim;
  readonly #waker: Waker;
  readonly #did = new Set<Step["do"]>();
  /** The turns that this driver launched or saw running. */
  readonly #watched = new Set<string>();
  readonly #retriesAtStart: number;
  #watch: TurnWatch | undefined;
  #bound: string | undefined;
  #troubleIsLogged = false;

  constructor(context: Context, handoff: Handoff, options: DriveOptions) {
    this.#context = context;
    this.#handoff = handoff;
    this.#options = options;
    this.#launcher = new Launcher(context, handoff, options.signal);
    this.#claim = new DriverClaim(handoff);
    this.#retriesAtStart = handoff.record.manualRetries;
    this.#waker = new Waker(options.signal);
  }

  async run(): Promise<Stop> {
    const { deadline = Number.POSITIVE_INFINITY, passive, signal, onWait } = this.#options;
    const handoff = this.#handoff;
    while (!signal?.aborted) {
      handoff.refresh();
      const next = await this.#take(this.#decide(this.#look()));
      if (typeof next === "string") return { at: next, did: this.#did };
      if (!next) continue;
      const waiting = { for: next.for, activity: this.#activity(), outputAt: this.#watch?.outputAt };
      if (passive || Date.now() >= deadline) return { at: "waiting", waiting, did: this.#did };
      onWait?.(waiting);
      await this.#waker.wait(
        [handoff.directory, ...(next.watch ? [next.watch] : [])],
        Math.min(deadline, next.until ?? deadline),
        next.pollMs,
      );
    }
    return { at: "waiting", did: this.#did };
  }

  close(): void {
    this.#waker.close();
    this.#launcher.leaveQueue();
    this.#claim.release();
  }

  async append(event: NewEvent): Promise<Next> {
    await this.#handoff.append([event]);
    return undefined;
  }

  async launch(): Promise<Next> {
    const { record } = this.#handoff;
    const inOrder = await this.#awaitEarlierLines();
    if (inOrder !== true) return inOrder;
    const session = sessionOfLeg(this.#context, record);
    const result = await this.#launcher.launch(session, () => this.#waker.wake());
    if (result.kind === "queued") {
      const { behind, ticket } = result;
      if (behind) await endIfOverdue(this.#context, behind);
      return {
        for: `its turn in session ${session.name}${behind ? `, behind ${behind.id}` : ""}`,
        watch: ticket ?? this.#handoff.home.path("turns"),
        pollMs: ticket ? QUEUE_POLL_MS : undefined,
        until: expiresAt(record),
      };
    }
    this.#did.add("launch");
    if (result.kind === "launched") {
      this.#watched.add(result.turnId);
      // There is nothing to see yet, and a quick turn is then recorded in one write.
      await this.#waker.pause();
    }
    return undefined;
  }

  async wait(step: StepOf<"wait">): Promise<Next> {
    return step.for === "turn" && (await this.#observe()) ? undefined : pauseFor(step);
  }

  async revoke({ attempt }: StepOf<"revoke">): Promise<Next> {
    revoke(this.#handoff.turn(attempt));
    return undefined;
  }

  async stop({ attempt, group }: StepOf<"stop">): Promise<Next> {
    await stopTurn(group, turnVariable(this.#handoff.turn(attempt)).join("="));
    return undefined;
  }

  async judge({ attempt, turn }: StepOf<"judge">): Promise<Next> {
    const watch = this.#watchOf(attempt);
    this.#watch = undefined;
    await collect(this.#context, this.#handoff, watch, turn, this.#watched.has(attempt.launch.turn_id));
    return undefined;
  }

  async notify(): Promise<Next> {
    await (await import("./notice")).notify(this.#context, this.#handoff);
    return undefined;
  }

  async rest(): Promise<Next> {
    if (this.#handoff.record.attempts.length > 0 && !this.#did.has("judge")) await vacate(this.#context, this.#handoff);
    const { state } = this.#handoff.record;
    if (state === "CANCELLED" || state === "EXPIRED") await this.#cancelChildren();
    if (isTerminalState(state)) await settle(this.#handoff);
    return "rest";
  }

  async #cancelChildren(): Promise<void> {
    for (const child of unfinishedChildren(this.#handoff)) {
      const reason = `its parent ${this.#handoff.id} is ${this.#handoff.record.state}`;
      await child.update(({ state }) => (isTerminalState(state) ? undefined : cancelled(reason, false)));
      await drive(this.#context, child, { passive: true });
    }
  }

  /** Drives the lines of its batch that come before it, if nobody else does. `true` when there are none left. */
  async #awaitEarlierLines(): Promise<Next | true> {
    const { deadline = Number.POSITIVE_INFINITY, signal, holdBack, isRelay, onWait } = this.#options;
    const until = expiresAt(this.#handoff.record);
    for (const earlier of pendingBefore(this.#handoff)) {
      const waiting = { for: `${earlier.id}, an earlier line of its batch` };
      if (hasLiveDriver(earlier)) return { ...waiting, watch: earlier.path(FILES.events), until };
      const stretch = Math.min(deadline, until, Date.now() + STRETCH_MS);
      const { at } = await drive(this.#context, earlier, {
        deadline: stretch,
        signal,
        holdBack,
        isRelay,
        onWait: () => onWait?.(waiting),
      });
      this.#handoff.refresh();
      if (at === "live" || at === "held") return at;
      if (at === "waiting" || !awaitsReceiver(this.#handoff.record)) return { ...waiting, until: 0 };
    }
    return true;
  }

  #look(): TurnStatus | undefined {
    const attempt = currentAttempt(this.#handoff.record);
    if (this.#watch?.attempt !== attempt) this.#watch = undefined;
    if (!attempt || (attempt.outcome && attempt.outcome.ran !== "maybe")) return undefined;
    const turn = turnStatus(this.#handoff.turn(attempt));
    if (!attempt.outcome && (turn.kind === "running" || turn.kind === "unknown")) {
      this.#watched.add(attempt.launch.turn_id);
      if (!isTerminalState(this.#handoff.record.state)) this.#watchOf(attempt).read();
    }
    return turn;
  }

  #decide(turn: TurnStatus | undefined): Step {
    const { record } = this.#handoff;
    const attempt = currentAttempt(record);
    // A retry that met a running turn, or another person's retry, returns that one's verdict.
    const retry =
      this.#options.retry === true &&
      this.#watched.size === 0 &&
      record.manualRetries === this.#retriesAtStart &&
      !this.#did.has("launch");
    const now = Date.now();
    const launching = ownTurns.has(attempt?.launch.turn_id ?? "");
    const evidence = { now, turn, retry, launching, sleptMs: sleptSince(attempt, now) };
    return decide(record, { ...evidence, ...this.#watch?.evidence(now) }, this.#context.config);
  }

  /** Performs a step, if it is this process's to perform. */
  async #take(step: Step): Promise<Next> {
    const { record } = this.#handoff;
    if (step.do !== "launch") this.#launcher.leaveQueue();
    if (this.#options.passive && (step.do === "launch" || step.do === "wait")) return "waiting";
    if (step.do === "launch" && this.#options.holdBack?.aborted && record.attempts.length === 0) return "held";
    if (step.do === "launch" && this.#lacksLive()) {
      this.#claim.release();
      // The q2c that it was detached to may have the permission that this one lacks.
      return !this.#options.isRelay && isInOtherHands(this.#handoff) ? { for: "the q2c that is driving it" } : "live";
    }
    if (!isOpenToAll(step, isTerminalState(record.state)) && !this.#claim.take())
      return step.do === "wait" ? pauseFor(step) : { for: "the q2c that is driving it" };
    if (step.do === "retry" && this.#lacksLive()) return "live";
    // A launch counts only once it has left the queue.
    if (step.do !== "launch" && step.do !== "wait" && step.do !== "rest") this.#did.add(step.do);
    return perform(step, record, this);
  }

  #lacksLive(): boolean {
    const { adapters, config } = this.#context;
    return (
      !config.live && adapters.find(sessionOfLeg(this.#context, this.#handoff.record).profile.adapter)?.live === true
    );
  }

  /** Records what a running turn has shown so far, and says whether the log moved. */
  async #observe(): Promise<boolean> {
    if (!this.#watch) return false;
    const { attempt, adapter, receipt } = this.#watch;
    const { launch } = attempt;
    if (launch.fresh && this.#bound !== launch.turn_id && (launch.provider_session_id || receipt.announcedSessionId)) {
      await recordInSession(this.#context.home, launch, { ...receipt, totals: undefined });
      this.#bound = launch.turn_id;
    }
    const events = observed(
      this.#handoff.record,
      attempt,
      { ...receipt, started: receipt.started || !adapter.showsDelivery },
      adapter.showsDelivery,
    );
    const progressDue = Date.now() - Date.parse(attempt.at) >= FIRST_PROGRESS_MS * 3 ** attempt.progressEvents;
    const troubleIsNews = receipt.trouble !== undefined && !this.#troubleIsLogged;
    this.#troubleIsLogged ||= troubleIsNews;
    if (progressDue || troubleIsNews) events.push(progressed(attempt, this.#activity() ?? "running"));
    if (events.length > 0) await this.#handoff.append(events);
    return events.length > 0;
  }

  #activity(): string | undefined {
    const { trouble, activity = currentAttempt(this.#handoff.record)?.activity } = this.#watch?.receipt ?? {};
    const latest = trouble?.text ?? activity;
    return latest && excerpt(latest, ACTIVITY_CHARS);
  }

  #watchOf(attempt: Attempt): TurnWatch {
    this.#watch ??= new TurnWatch(this.#handoff, attempt, this.#context.adapters.forOutput(attempt.launch.adapter));
    return this.#watch;
  }
}

function pauseFor({ attempt, until, for: awaited }: StepOf<"wait">): Pause {
  const party = `${attempt.leg === "request" ? "the receiver" : "the sender"} (${attempt.launch.adapter})`;
  return {
    for: awaited === "turn" ? `${party} to finish its turn` : `${party} to be free: ${attempt.failure?.why}`,
    until,
  };
}
