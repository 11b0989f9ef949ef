import { decide, type Step } from "../handoff/decide";
import type { NewEvent } from "../handoff/events";
import { observed, progressed } from "../handoff/moves";
import type { Actor, StepOf } from "../handoff/perform";
import { perform } from "../handoff/perform";
import { type Attempt, currentAttempt, expiresAt } from "../handoff/record";
import type { TurnStatus } from "../handoff/turn";
import type { Handoff } from "../ledger/handoff";
import { settle } from "../ledger/unsettled";
import { stopGroup } from "../process/group";
import { revoke, turnStatus } from "../process/status";
import { Waker } from "../process/waker";
import { isTerminalState } from "../protocol/transitions";
import { excerpt } from "../security/redact";
import { recordBinding } from "./binding";
import { collect } from "./collect";
import type { Context } from "./context";
import { DriverClaim } from "./driver-claim";
import { Launcher, sessionOfLeg } from "./launcher";
import { hasLiveDriver } from "./liveness";
import { vacate } from "./seating";
import { TurnWatch } from "./watch";

// Progress enters the log after 5 s, 15 s, 45 s and so on: eight events in a four-hour turn.
const FIRST_PROGRESS_MS = 5000;
const ACTIVITY_CHARS = 160;

export interface DriveOptions {
  /** When to stop waiting. */
  deadline?: number;
  /** Ends the wait early. */
  signal?: AbortSignal;
  /** Send a parked handoff again, unless something is running or finished that can be collected. */
  retry?: boolean;
  /** Do what is due now, but launch nothing and wait for nothing. */
  passive?: boolean;
  onWait?(waiting: Waiting): void;
}

export interface Waiting {
  for: string;
  activity?: string;
  outputAt?: number;
}

export interface Stop {
  /** `rest`: nothing is left for a driver to do. `live`: the next launch needs `Q2C_LIVE`. */
  at: "rest" | "waiting" | "live";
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
  const evidence = {
    now: Date.now(),
    turn: attempt && turnStatus(holder.turn(attempt)),
    launching: true,
    retry: false,
  };
  const overdue = ["expire", "time-out", "stop"].includes(decide(holder.record, evidence, context.config).do);
  if (overdue && !hasLiveDriver(holder)) await drive(context, holder, { passive: true });
}

/** Steps that any process may take; the others are left to the handoff's one driver. */
function isOpenToAll(step: Step, terminal: boolean): boolean {
  return step.do === "expire" || step.do === "rest" || step.do === "stop" || (step.do === "revoke" && terminal);
}

type Pause = Waiting & { until?: number; inQueue?: boolean };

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
  /** The turns this process launched or saw running, and those whose wrapper it saw end. */
  readonly #watched = new Set<string>();
  readonly #ended = new Set<string>();
  readonly #retriesAtStart: number;
  #launched: string | undefined;
  #watch: TurnWatch | undefined;
  #bound: string | undefined;

  constructor(context: Context, handoff: Handoff, options: DriveOptions) {
    this.#context = context;
    this.#handoff = handoff;
    this.#options = options;
    this.#launcher = new Launcher(context, handoff);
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
        [handoff.directory, ...(next.inQueue ? [handoff.home.path("turns")] : [])],
        Math.min(deadline, next.until ?? deadline),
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
    const session = sessionOfLeg(this.#context, record);
    if (this.#lacksLive(session)) return "live";
    const result = await this.#launcher.launch(
      session,
      this.#context.adapters.get(session.profile.adapter),
      (turnId) => {
        this.#ended.add(turnId);
        this.#waker.wake();
      },
    );
    if (result.kind === "queued") {
      if (result.behind) await endIfOverdue(this.#context, result.behind);
      return {
        for: `its turn in session ${session.profile.label || session.id}${result.behind ? `, behind ${result.behind.id}` : ""}`,
        inQueue: true,
        until: expiresAt(record),
      };
    }
    this.#did.add("launch");
    if (result.kind === "launched") {
      this.#launched = result.turnId;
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

  async stop({ group }: StepOf<"stop">): Promise<Next> {
    await stopGroup(group);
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
    if (isTerminalState(this.#handoff.record.state)) await settle(this.#handoff);
    return "rest";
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
    const turnId = currentAttempt(record)?.launch.turn_id ?? "";
    // A retry that met a running turn, or another person's retry, returns that one's verdict.
    const retry =
      this.#options.retry === true &&
      this.#watched.size === 0 &&
      record.manualRetries === this.#retriesAtStart &&
      !this.#did.has("launch");
    const launching = this.#launched === turnId && !this.#ended.has(turnId);
    return decide(
      record,
      { now: Date.now(), turn, launching, closedAt: this.#watch?.closedAt, retry },
      this.#context.config,
    );
  }

  /** Performs a step, if it is this process's to perform. */
  async #take(step: Step): Promise<Next> {
    const { record } = this.#handoff;
    if (step.do !== "launch") this.#launcher.leaveQueue();
    if (this.#options.passive && (step.do === "launch" || step.do === "wait")) return "waiting";
    if (!isOpenToAll(step, isTerminalState(record.state)) && !this.#claim.take())
      return step.do === "wait" ? pauseFor(step) : { for: "the q2c that is driving it" };
    if (step.do === "retry" && this.#lacksLive()) return "live";
    // A launch counts only once it has left the queue.
    if (step.do !== "launch" && step.do !== "wait" && step.do !== "rest") this.#did.add(step.do);
    return perform(step, record, this);
  }

  #lacksLive(session = sessionOfLeg(this.#context, this.#handoff.record)): boolean {
    return this.#context.adapters.get(session.profile.adapter).live && !this.#context.config.live;
  }

  /** Records what a running turn has shown so far, and says whether the log moved. */
  async #observe(): Promise<boolean> {
    if (!this.#watch) return false;
    const { attempt, adapter, receipt } = this.#watch;
    const { launch } = attempt;
    if (launch.fresh && this.#bound !== launch.turn_id && (launch.provider_session_id || receipt.announcedSessionId)) {
      await recordBinding(this.#context.home, launch, receipt);
      this.#bound = launch.turn_id;
    }
    const events = observed(
      this.#handoff.record,
      attempt,
      { ...receipt, started: receipt.started || !adapter.showsDelivery },
      adapter.showsDelivery,
    );
    const progressDue = Date.now() - Date.parse(attempt.at) >= FIRST_PROGRESS_MS * 3 ** attempt.progressEvents;
    if (progressDue) events.push(progressed(attempt, this.#activity() ?? "running"));
    if (events.length > 0) await this.#handoff.append(events);
    return events.length > 0;
  }

  #activity(): string | undefined {
    const activity = this.#watch?.receipt.activity;
    return activity && excerpt(activity, ACTIVITY_CHARS);
  }

  #watchOf(attempt: Attempt): TurnWatch {
    this.#watch ??= new TurnWatch(this.#handoff, attempt, this.#context.adapters.get(attempt.launch.adapter));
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
