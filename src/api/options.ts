import * as z from "zod/mini";
import type { Q2cError } from "../protocol/errors";
import { usage } from "../protocol/errors";
import { parseDuration } from "../protocol/time";
import { text } from "../support/fields";
import { describeIssue } from "../support/schema";
import type { Context } from "../transport/context";

/** What every verb takes beside its own options. */
export interface Abortable {
  /** A call that is already aborted throws the signal's reason and does nothing. */
  signal?: AbortSignal;
}

/** For verbs that go on past a damaged record. */
export interface Tolerant extends Abortable {
  onDamage?(error: Q2cError): void;
}

export const count = z.optional(z.int().check(z.minimum(1)));
export const callback = z.optional(z.custom((value) => typeof value === "function", "must be a function"));
export const abortSignal = z.optional(z.custom((value) => value instanceof AbortSignal, "must be an AbortSignal"));

/** Refuses options that are misspelt or of the wrong type, so that none is ever ignored. */
export function checkOptions(shape: z.core.$ZodLooseShape, options: Abortable): void {
  const parsed = z.strictObject({ ...shape, signal: abortSignal }).safeParse(options);
  if (!parsed.success) throw usage(`in the options, ${describeIssue(parsed.error)}`);
  options.signal?.throwIfAborted();
}

export function checkId(id: string): string {
  if (text.safeParse(id).success) return id;
  throw usage("a handoff's id must be a string");
}

/** The options that a shape describes. */
export type OptionsOf<Shape extends z.core.$ZodLooseShape> = z.input<z.ZodMiniObject<Shape>>;

export function timeoutMsOf({ config }: Context, typed: string | undefined): number {
  return typed === undefined ? 1000 * config.receive_timeout_s : parseDuration("--timeout", typed);
}
