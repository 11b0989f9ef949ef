import type { Q2cError } from "../protocol/errors";
import type { Tolerant } from "./options";

/** Collects what could not be read, for a verb that goes on with the rest. */
export class Damage {
  readonly #messages = new Set<string>();
  readonly #options: Tolerant;

  constructor(options: Tolerant) {
    this.#options = options;
  }

  readonly add = (error: Q2cError): void => {
    this.#messages.add(error.message);
    this.#options.onDamage?.(error);
  };

  /** Spread into a result. */
  get field(): { damaged?: string[] } {
    return this.#messages.size > 0 ? { damaged: [...this.#messages] } : {};
  }
}
