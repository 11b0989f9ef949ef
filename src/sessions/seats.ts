import { announce, type Claim, claimsIn, isActing } from "../ledger/claims";
import type { Home } from "../ledger/home";
import { fileKey } from "../protocol/ids";
import { removeFile } from "../support/durable";
import type { Session } from "./session";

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

  constructor(home: Home, createdMs: number, handoffKey: string) {
    this.#home = home;
    this.#rank = `${createdMs}.${handoffKey}`;
  }

  get isHeld(): boolean {
    return this.#path !== undefined;
  }

  /** The path of the nearest ticket before this one. A waiter that has been suspended gives way. */
  nextAhead(seats: readonly string[]): string | undefined {
    const rankOf = ({ fields }: Claim): string => fields[1] ?? "";
    return claimsIn(this.#home.path("turns"), "wait")
      .filter((claim) => overlaps(claim.fields[0], seats) && rankOf(claim) < this.#rank)
      .sort((a, b) => (rankOf(a) < rankOf(b) ? 1 : -1))
      .find(isActing)?.path;
  }

  hold(seats: readonly string[]): void {
    this.#path ??= announce(this.#home.path("turns"), "wait", [packSeats(seats), this.#rank]);
  }

  drop(): void {
    if (this.#path) removeFile(this.#path);
    this.#path = undefined;
  }
}
