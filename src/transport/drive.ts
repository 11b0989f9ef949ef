import type { Handoff } from "../ledger/handoff";
import { settle } from "../ledger/open";
import { stopGroup } from "../process/group";
import { mayBeAlive, revoke, type TurnStatus, turnStatus } from "../process/status";
import { Waker } from "../process/waker";
import { isTerminal } from "../protocol/transitions";
import { excerpt } from "../security/redact";
import { type Attempt, currentAttempt } from "../trace/record";
import { recordBinding } from "./binding";
import { collect } from "./collect";
import type { Context } from "./context";
import { decide, type Step } from "./decide";
import { DriverClaim, hasLiveDriver } from "./driver-claim";
import { Launcher, sessionOfLeg } from "./launcher";
import { expired, observed, retriedByPerson, stopping } from "./moves";
import { vacate } from "./seating";
import { TurnWatch } from "./watch";

// Progress enters the log after 5 s, 15 s, 45 s and so on: eight events in a four-hour turn.
const FIRST_PROGRESS_MS = 5000;
const ACTIVITY_CHARS = 160;

export interface DriveOptions {
  /** When to stop waiting. */
  deadline?: number;
  /** Ends the wait early. */
  signal?: { readonly aborted: boolean; onAbort(listener: () => void): () => void };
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

class Driver {
  readonly #context: Context;
  readonly #handoff: Handoff;
  readonly #options: DriveOptions;
  readonly #launcher: Launcher;
  readonly #claim: DriverClaim;
  readonly #waker = new Waker();
  readonly #did = new Set<Step["do"]>();
  /** The turns this process launched or saw running, and those whose wrapper it saw end. */
  readonly #watched = new Set<string>();
  readonly #ended = new Set<string>();
  readonly #retriesAtStart: number;
  readonly #stopListening: (() => void) | undefined;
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
    this.#stopListening = options.signal?.onAbort(() => this.#waker.wake());
  }

  async run(): Promise<Stop> {
    const { deadline = Number.POSITIVE_INFINITY, passive, signal, onWait } = this.#options;
    const handoff = this.#handoff;
    for (;;) {
      if (signal?.aborted) return { at: "waiting", did: this.#did };
      handoff.refresh();
      const turn = this.#look();
      const step = this.#decide(turn);
      if (step.do !== "launch") this.#launcher.leaveQueue();
      if (step.do === "rest") return this.#rest();
      if (passive && (step.do === "launch" || step.do === "wait")) return { at: "waiting", did: this.#did };
      const pause = await this.#take(step, turn);
      if (pause === "live") return { at: "live", did: this.#did };
      if (!pause) continue;
      const waiting = { for: pause.for, activity: this.#activity(), outputAt: this.#watch?.outputAt };
      if (passive || Date.now() >= deadline) return { at: "waiting", waiting, did: this.#did };
      onWait?.(waiting);
      await this.#waker.wait(
        [handoff.directory, ...(pause.inQueue ? [handoff.home.path("turns")] : [])],
        Math.min(deadline, pause.until ?? deadline),
      );
    }
  }

  close(): void {
    this.#stopListening?.();
    this.#waker.close();
    this.#launcher.leaveQueue();
    this.#claim.release();
  }

  #look(): TurnStatus | undefined {
    const attempt = currentAttempt(this.#handoff.record);
    if (this.#watch?.attempt !== attempt) this.#watch = undefined;
    if (!attempt || (attempt.outcome && attempt.outcome.ran !== "maybe")) return undefined;
    const turn = turnStatus(this.#handoff.turn(attempt));
    if (!attempt.outcome && (turn.kind === "running" || turn.kind === "unknown")) {
      this.#watched.add(attempt.launch.turn_id);
      if (!isTerminal(this.#handoff.record.state)) this.#currentWatch().read();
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

  /** Performs a step, and says what to wait for if there is nothing more to do now. */
  async #take(step: Step, turn: TurnStatus | undefined): Promise<Pause | "live" | undefined> {
    const handoff = this.#handoff;
    const { record } = handoff;
    if (!isOpenToAll(step, isTerminal(record.state)) && !this.#claim.take()) {
      return step.do === "wait" ? this.#pauseFor(step) : { for: "the q2c that is driving it" };
    }
    if (step.do === "launch") return this.#launch();
    if (step.do === "wait") return (await this.#observe(turn)) ? undefined : this.#pauseFor(step);
    if (step.do === "retry" && this.#lacksLive()) return "live";
    this.#did.add(step.do);
    if (step.do === "revoke") revoke(handoff.turn(this.#attempt()));
    else if (step.do === "stop") await stopGroup(step.group);
    else if (step.do === "time-out") await handoff.append([stopping(this.#attempt(), step.why)]);
    else if (step.do === "expire") await handoff.append([expired(record)]);
    else if (step.do === "retry") await handoff.append([retriedByPerson()]);
    else if (step.do === "notify") await (await import("./notice")).notify(this.#context.config, handoff);
    else if (step.do === "judge" && turn) await this.#judge(turn);
    return undefined;
  }

  #lacksLive(session = sessionOfLeg(this.#context, this.#handoff.record)): boolean {
    return this.#context.adapters.get(session.profile.adapter).live && !this.#context.config.live;
  }

  async #launch(): Promise<Pause | "live" | undefined> {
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
      const until = record.reply ? undefined : Date.parse(record.origin.expires_at) || undefined;
      return {
        for: `its turn in session ${session.profile.label || session.id}${result.behind ? `, behind ${result.behind.id}` : ""}`,
        inQueue: true,
        until,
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

  /** Records what a running turn has shown so far, and says whether the log moved. */
  async #observe(turn: TurnStatus | undefined): Promise<boolean> {
    if (!this.#watch || !turn || !mayBeAlive(turn)) return false;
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
    if (progressDue)
      events.push({
        ev: "progress",
        message_type: "HANDOFF_PROGRESS",
        attempt: attempt.number,
        note: this.#activity() ?? "running",
      });
    if (events.length > 0) await this.#handoff.append(events);
    return events.length > 0;
  }

  async #judge(turn: TurnStatus): Promise<void> {
    const watch = this.#currentWatch();
    this.#watch = undefined;
    await collect(this.#context, this.#handoff, watch, turn, this.#watched.has(watch.attempt.launch.turn_id));
  }

  async #rest(): Promise<Stop> {
    if (this.#handoff.record.attempts.length > 0 && !this.#did.has("judge")) await vacate(this.#context, this.#handoff);
    if (isTerminal(this.#handoff.record.state)) await settle(this.#handoff);
    return { at: "rest", did: this.#did };
  }

  #pauseFor(step: Step & { do: "wait" }): Pause {
    const { leg, launch, failure } = this.#attempt();
    const party = `${leg === "request" ? "the receiver" : "the sender"} (${launch.adapter})`;
    return {
      for: step.for === "turn" ? `${party} to finish its turn` : `${party} to be free: ${failure?.why}`,
      until: step.until,
    };
  }

  #activity(): string | undefined {
    const activity = this.#watch?.receipt.activity;
    return activity && excerpt(activity, ACTIVITY_CHARS);
  }

  #attempt(): Attempt {
    const attempt = currentAttempt(this.#handoff.record);
    if (!attempt) throw new Error("the step needs an attempt, and there is none");
    return attempt;
  }

  #currentWatch(): TurnWatch {
    const attempt = this.#attempt();
    this.#watch ??= new TurnWatch(this.#handoff, attempt, this.#context.adapters.get(attempt.launch.adapter));
    return this.#watch;
  }
}
