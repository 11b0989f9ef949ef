import { announce, claimsIn, isActing } from "../ledger/claims";
import type { Handoff } from "../ledger/handoff";
import { removeFile } from "../support/durable";
import { hasLiveDriver } from "./liveness";

/** Two drivers would be safe, as every append is conditional. Having one keeps probes and notices from running twice. */
export class DriverClaim {
  readonly #handoff: Handoff;
  #path: string | undefined;
  #contested = false;

  constructor(handoff: Handoff) {
    this.#handoff = handoff;
  }

  /** Whether this process now drives the handoff. */
  take(): boolean {
    if (this.#path) return true;
    // Looking before announcing keeps those who watch from waking each other.
    if (this.#contested && hasLiveDriver(this.#handoff)) return false;
    const { directory } = this.#handoff;
    const own = announce(directory, "driver");
    this.#path = own;
    this.#contested = claimsIn(directory, "driver").some((claim) => claim.path !== own && isActing(claim));
    if (this.#contested) this.release();
    return !this.#contested;
  }

  release(): void {
    if (this.#path) removeFile(this.#path);
    this.#path = undefined;
  }
}
