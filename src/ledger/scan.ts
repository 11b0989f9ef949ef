import { readdirSync } from "node:fs";
import { Q2cError } from "../protocol/errors";
import { errnoOf, messageOf } from "../support/errno";
import type { Handoff, Tombstone } from "./handoff";
import { loadByKey } from "./handoff";
import type { Home } from "./home";

// For commands that read many things, where damage to one must not stop the rest.

export type OnDamage = (error: Q2cError) => void;

export function ignoreDamage(): void {}

/** The names in a directory that q2c made, as opposed to a file manager's or an editor's. */
export function storedKeys(directory: string): string[] {
  return readdirSync(directory).filter((name) => /^[0-9a-f]{32}$/.test(name));
}

export function loadOrReport(home: Home, key: string, onDamage: OnDamage): Handoff | Tombstone | undefined {
  return reportingDamage(onDamage, () => loadByKey(home, key));
}

export function reportingDamage<T>(onDamage: OnDamage, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Q2cError && error.exitCode === 3) onDamage(error);
    else if (error instanceof Q2cError && error.code === "NO_REPLY") return undefined;
    else if (errnoOf(error)) onDamage(new Q2cError("RECORD_DAMAGED", messageOf(error), "q2c doctor"));
    else throw error;
    return undefined;
  }
}
