import { statSync, utimesSync } from "node:fs";
import { announce, type Claim, claimsIn, living } from "../ledger/claims";
import type { Home } from "../ledger/home";
import { fileKey } from "../protocol/ids";
import { removeFile } from "../support/durable";
import type { Session } from "./session";

// A waiter that has been suspended stops renewing its ticket and so gives way.
const TICKET_LIFE_MS = 3000;
const RENEW_AFTER_MS = 1000;

/** A seat is what one turn at a time may hold: a logical session, or a provider session. */
function logicalSeat(sessionId: string): string {
  return fileKey(sessionId).slice(0, 16);
}

export function providerSeat(adapter: string, providerSessionId: string): string {
  return logicalSeat(`${adapter} ${providerSessionId}`);
}

export function seatsOf(session: Session, providerSessionId: string = session.current?.id ?? ""): string[] {
  return [
    logicalSeat(session.id),
    ...(providerSessionId ? [providerSeat(session.profile.adapter, providerSessionId)] : []),
  ];
}

export function packSeats(seats: readonly string[]): string {
  return seats.join("+");
}

export function overlaps(packed: string | undefined, seats: readonly string[]): boolean {
  return seats.some((seat) => packed?.includes(seat));
}

/** The attempt that a `turn` claim stands for. */
export interface Seated {
  claim: Claim;
  seats: string;
  handoffKey: string;
  attemptName: string;
}

export function takeSeats(home: Home, seats: readonly string[], handoffKey: string, attemptName: string): string {
  return announce(home.path("turns"), "turn", [packSeats(seats), handoffKey, attemptName]);
}

export function seated(home: Home): Seated[] {
  return claimsIn(home.path("turns"), "turn").map((claim) => {
    const [seats = "", handoffKey = "", attemptName = ""] = claim.fields;
    return { claim, seats, handoffKey, attemptName };
  });
}

/** A place in the queue for a session. It makes waiting fair, oldest handoff first; exclusion does not rest on it. */
export class Ticket {
  readonly #home: Home;
  readonly #rank: string;
  #path: string | undefined;
  #renewedAt = 0;

  constructor(home: Home, createdMs: number, handoffKey: string) {
    this.#home = home;
    this.#rank = `${createdMs}.${handoffKey}`;
  }

  get isHeld(): boolean {
    return this.#path !== undefined;
  }

  isBehindOthers(seats: readonly string[]): boolean {
    const ahead = claimsIn(this.#home.path("turns"), "wait").filter(
      ({ fields }) => overlaps(fields[0], seats) && (fields[1] ?? "") < this.#rank,
    );
    return ahead.some((claim) => living([claim]).length > 0 && ageMs(claim) < TICKET_LIFE_MS);
  }

  hold(seats: readonly string[]): void {
    const now = Date.now();
    if (!this.#path) this.#path = announce(this.#home.path("turns"), "wait", [packSeats(seats), this.#rank]);
    else if (now - this.#renewedAt > RENEW_AFTER_MS) utimesSync(this.#path, now / 1000, now / 1000);
    else return;
    this.#renewedAt = now;
  }

  drop(): void {
    if (this.#path) removeFile(this.#path);
    this.#path = undefined;
  }
}

export function ageMs(claim: Claim): number {
  return Date.now() - (statSync(claim.path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
}
