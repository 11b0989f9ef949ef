import fc from "fast-check";
import { expect, test } from "vitest";
import { emptyReceipt } from "../../src/ack-gate/receipt";
import { conclude } from "../../src/handoff/conclude";
import { decide } from "../../src/handoff/decide";
import * as moves from "../../src/handoff/moves";
import { perform } from "../../src/handoff/perform";
import { applyEvent, awaitsCaller, currentAttempt, stampEvents, startRecord } from "../../src/handoff/record";
import { isTerminalState } from "../../src/protocol/transitions";

const NONCE = "0123456789abcdef";
const LIMITS = { exit_grace_s: 10, turn_timeout_s: 300 };
const ADAPTER = { terminalEvidence: true, showsDelivery: true };
const iso = (ms) => new Date(ms).toISOString();
const answered = (text) => {
  const receipt = emptyReceipt();
  receipt.account.say(text);
  return {
    ...receipt,
    delivered: true,
    started: true,
    terminal: "completed",
    record: { success: true, sessionId: "p" },
  };
};
const GOOD = answered(`ok\nQ2C-BIND: ${NONCE}\nACKED`);

/** How an agent's turn can end: its exit status, its receipt, and whether it took the message. */
const ENDINGS = {
  good: [0, GOOD, true],
  crash: [1, GOOD, true],
  stale: [0, answered("ok\nQ2C-BIND: ffffffffffffffff\nACKED"), true],
  silent: [0, emptyReceipt(), true],
  busy: [1, { ...emptyReceipt(), refusal: { kind: "busy" } }, false],
  refuses: [1, { ...emptyReceipt(), refusal: { kind: "not-started" } }, false],
};

/** The log, the turns and two drivers. Deciding and acting are separate moves, so anything can happen in between. */
class World {
  now = 1e12;
  log = [];
  turns = new Map();
  drivers = [{}, {}];
  /** Whether an agent has taken each leg's message since a person last asked for a retry. */
  taken = { request: false, result: false };

  constructor({ ack_by, expires }) {
    this.origin = {
      request_id: "r",
      nonce: NONCE,
      ack_by,
      attempts_max: 2,
      expires_at: expires ? iso(this.now + 200_000) : "",
    };
    this.record = startRecord(this.origin, iso(this.now));
    this.append([{ ev: "queued", to_state: "QUEUED" }]);
  }

  /** Conditional, as the journal is. stampEvents throws on a move that the protocol forbids. */
  append(bodies, readAt = this.log.length) {
    if (readAt !== this.log.length) return false;
    for (const event of stampEvents(this.record, bodies, iso(this.now))) {
      const before = this.record.state;
      if (event.manual) this.taken[event.leg] = false;
      if (event.reply || event.ack_by === "agent")
        expect(this.turnOf(this.record)).toMatchObject({ ending: "good", kind: "exited" });
      if (event.to_state === "ACKED") expect(this.record.reply).toBeDefined();
      this.log.push(event);
      applyEvent(this.record, event);
      if (isTerminalState(before)) expect(this.record.state).toBe(before);
    }
    return true;
  }

  turnOf(record) {
    return this.turns.get(currentAttempt(record)?.launch.turn_id);
  }

  look(driver) {
    const record = structuredClone(this.record);
    const turn = this.turnOf(record);
    const status = turn && { ...turn, kind: turn.unseen && turn.kind === "running" ? "unknown" : turn.kind };
    const launching = driver.launched === turn && turn?.spawned === true;
    const step = decide(record, { now: this.now, turn: status, launching, retry: driver.retry === true }, LIMITS);
    driver.pending = { record, turn, status, step, readAt: this.log.length };
  }

  act(driver) {
    if (driver.intent) {
      driver.intent.spawned = true;
      driver.launched = driver.intent;
      driver.intent = undefined;
      return;
    }
    if (!driver.pending) return this.look(driver);
    const { record, turn, status, step, readAt } = driver.pending;
    driver.pending = undefined;
    const append = (...bodies) => this.append(bodies, readAt);
    perform(step, record, {
      append: (event) => append(event) && event.manual && Object.assign(driver, { retry: false }),
      launch: () => {
        const turn_id = `t${this.turns.size}`;
        if (!append(moves.delivering(record, { turn_id, provider_session_id: "p" }))) return;
        driver.intent = { kind: "unclaimed", leg: record.leg, receipt: emptyReceipt(), cause: "", pid: 2 };
        this.turns.set(turn_id, driver.intent);
      },
      revoke: () => turn.kind === "unclaimed" && Object.assign(turn, { kind: "never-started" }),
      stop: () => this.die(turn),
      judge: ({ attempt }) =>
        append(
          ...conclude(record, attempt, {
            now: this.now,
            turn: status,
            receipt: status.receipt,
            stderrTail: "",
            adapter: ADAPTER,
            watched: driver.launched === turn,
            turnTimeoutMs: 300_000,
          }).events,
        ),
      notify: () => append({ ev: "failure_notified" }),
      wait: ({ attempt }) =>
        status?.kind === "running" &&
        append(...moves.observed(record, attempt, { delivered: true, started: false }, true)),
      rest: () => awaitsCaller(record) && append(moves.acked("caller")),
    });
    return step;
  }

  /** A wrapper wins its claim, and the agent starts. */
  claim(unseen) {
    const turn = [...this.turns.values()].find(({ kind, spawned }) => kind === "unclaimed" && spawned);
    if (!turn) return;
    expect(this.running(), "two turns overlap").toBeUndefined();
    expect(this.taken[turn.leg], "launched without proof or a person's retry").toBe(false);
    expect(turn.leg === "request" && this.record.reply !== undefined, "the receiver ran after its reply").toBe(false);
    this.taken[turn.leg] = true;
    Object.assign(turn, { kind: "running", unseen });
  }

  running() {
    return [...this.turns.values()].find(({ kind }) => kind === "running");
  }

  end(ending) {
    const turn = this.running();
    if (!turn) return;
    const [exitCode, receipt, took] = ENDINGS[ending];
    Object.assign(turn, { kind: "exited", exitCode, receipt, at: this.now, ending });
    if (!took) this.taken[turn.leg] = false;
  }

  die(turn) {
    if (turn?.kind === "running") turn.kind = "vanished";
  }

  reboot() {
    this.drivers = [{}, {}];
    for (const turn of this.turns.values())
      if (turn.kind === "running" || turn.kind === "unclaimed") turn.kind = "vanished";
  }

  apply([move, argument]) {
    const { drivers, record } = this;
    const happenings = {
      run: () => this.act(drivers[argument]),
      kill: () => drivers.splice(argument, 1, {}),
      retry: () => drivers.splice(argument, 1, { retry: true }),
      claim: () => this.claim(argument),
      end: () => this.end(argument),
      die: () => this.die(this.running()),
      reboot: () => this.reboot(),
      cancel: () => isTerminalState(record.state) || this.append([moves.cancelled("by hand", false)]),
      tick: () => Object.assign(this, { now: this.now + argument }),
    };
    happenings[move]();
  }
}

const driverIndex = fc.constantFrom(0, 1);
const move = fc.oneof(
  ...[
    [40, "run", driverIndex],
    [10, "claim", fc.constantFrom(false, false, false, true)],
    [8, "end", fc.constantFrom("good", "good", ...Object.keys(ENDINGS))],
    [3, "kill", driverIndex],
    [3, "retry", driverIndex],
    [3, "tick", fc.constantFrom(500, 20_000, 310_000)],
    [1, "die"],
    [1, "reboot"],
  ].map(([weight, name, argument = fc.constant(0)]) => ({ weight, arbitrary: fc.tuple(fc.constant(name), argument) })),
);

test("no interleaving launches twice, acknowledges falsely, changes an ending or stays open for ever", () => {
  const seen = new Set();
  const setUp = fc.record({ ack_by: fc.constantFrom("agent", "caller"), expires: fc.boolean(), cancelAt: fc.nat(400) });
  const property = fc.property(setUp, fc.array(move, { maxLength: 120, size: "max" }), (options, script) => {
    const world = new World(options);
    for (const next of script.toSpliced(options.cancelAt, 0, ...(options.cancelAt < script.length ? [["cancel"]] : [])))
      world.apply(next);

    // From wherever that left it, one driver must bring it to rest, even if the agent hangs.
    const driver = {};
    for (let round = 0; world.act(driver)?.do !== "rest"; round++) {
      expect(round, "it never comes to rest").toBeLessThan(200);
      world.claim(false);
      world.now += 30_000;
    }
    const { state, noticeOwed } = world.record;
    expect(isTerminalState(state) || state === "DELIVERY_FAILED").toBe(true);
    expect(noticeOwed).toBe(false);
    if (state !== "DELIVERY_FAILED")
      expect(world.running()?.unseen ?? true, "an ended handoff's turn still runs").toBe(true);
    for (const { from_state, to_state } of world.log) seen.add(`${from_state}>${to_state}`);
  });
  fc.assert(property, { seed: 20270102, numRuns: 4000 });
  // The search must reach the rare paths, or it would prove little.
  const rare = [
    "DELIVERY_FAILED>RESPONDED",
    "DELIVERY_FAILED>DELIVERY_RETRY",
    "RESPONDED>DELIVERY_RETRY",
    "DELIVERING>ACKED",
    "DELIVERED>EXPIRED",
    "DELIVERING>CANCELLED",
  ];
  expect([...seen]).toEqual(expect.arrayContaining(rare));
});
