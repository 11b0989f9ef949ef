import type { Q2cError } from "../protocol/errors";
import { reportFailure } from "./failure";
import type { Invocation } from "./invocation";

/** Collects what could not be read, for a verb that goes on with the rest and then exits 3. */
export class Damage {
  readonly #errors = new Map<string, Q2cError>();

  readonly add = (error: Q2cError): void => {
    this.#errors.set(error.message, error);
  };

  /** Spread into a JSON result. */
  get field(): { damaged?: string[] } {
    return this.#errors.size > 0 ? { damaged: [...this.#errors.keys()] } : {};
  }

  async exitCode(invocation: Invocation, otherwise = 0): Promise<number> {
    const [first] = this.#errors.values();
    return first ? reportFailure(first, invocation, "q2c doctor") : otherwise;
  }
}
