import type { Adapter } from "../adapters/contract";
import { announce, claimsIn, living } from "../ledger/claims";
import type { Home } from "../ledger/home";
import { Q2cError } from "../protocol/errors";
import { removeFile } from "../support/durable";
import type { Env } from "../support/surroundings";
import { overlaps, packSeats, providerSeat, seatsOf } from "./seats";
import type { Session } from "./session";
import { loadSession } from "./store";

/** The agent session that this q2c runs inside, if any. */
export class Caller {
  readonly session: Session | undefined;
  readonly #home: Home;
  readonly #seats: string[];

  /** `own` is the session of the q2c turn that this call comes from. */
  constructor(home: Home, adapters: readonly Adapter[], env: Env, own: string | undefined) {
    this.#home = home;
    this.session = own && home.check() ? loadSession(home, own) : undefined;
    this.#seats = this.session ? seatsOf(this.session) : [];
    for (const { name, sessionVariable } of adapters) {
      const id = sessionVariable && env[sessionVariable];
      if (id) this.#seats.push(providerSeat(name, id));
    }
  }

  get isAgent(): boolean {
    return this.#seats.length > 0;
  }

  is(session: Session): boolean {
    return overlaps(packSeats(this.#seats), seatsOf(session));
  }

  /** Refuses to wait on a session that waits, directly or through others, on the caller. */
  refuseLoop(targets: readonly Session[]): void {
    if (!this.isAgent || targets.length === 0) return;
    const calls = living(claimsIn(this.#home.path("turns"), "call"));
    for (const target of targets) {
      const reached = new Set(seatsOf(target));
      for (const seat of reached) {
        for (const { fields } of calls)
          if (overlaps(fields[0], [seat])) for (const next of fields[1]?.split("+") ?? []) reached.add(next);
      }
      if (!this.#seats.some((seat) => reached.has(seat))) continue;
      const detail = `session ${target.name} is waiting on this caller, so waiting on it would never end; answer it in your reply, or use --detach`;
      throw new Q2cError("HANDOFF_LOOP", detail);
    }
  }

  /** Says that the caller waits on `targets`, then looks for a loop, so that two opposite sends cannot both pass. */
  beginWait(targets: readonly Session[]): () => void {
    const paths = targets.map((target) =>
      announce(this.#home.path("turns"), "call", [packSeats(this.#seats), packSeats(seatsOf(target))]),
    );
    const end = (): void => paths.forEach(removeFile);
    try {
      this.refuseLoop(targets);
    } catch (error) {
      end();
      throw error;
    }
    return end;
  }
}
