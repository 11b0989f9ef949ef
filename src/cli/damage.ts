import type { Q2cError } from "../protocol/errors";

/** For a verb that goes on past damage: its result is printed first, and then the first damage ends it as an error. */
export class FirstDamage {
  #first: Q2cError | undefined;

  readonly onDamage = (error: Q2cError): void => {
    this.#first ??= error;
  };

  throwIfAny(): void {
    if (this.#first) throw this.#first;
  }
}
