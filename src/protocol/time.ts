import { Q2cError } from "./errors";

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d+(?:\.\d+)?)\s*([smhd])$/;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)$/i;
const MAX_DURATION_MS = 36_500 * 86_400_000;

export function isoTime(ms: number): string {
  return new Date(ms).toISOString().replace("Z", "+00:00");
}

function durationMs(text: string): number | undefined {
  const [, amount, unit = ""] = DURATION.exec(text.trim().toLowerCase()) ?? [];
  const ms = Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
  return ms <= MAX_DURATION_MS ? ms : undefined;
}

export function parseDuration(name: string, text: string): number {
  const ms = durationMs(text);
  if (ms !== undefined) return ms;
  throw new Q2cError(
    "BAD_DURATION",
    `${name} "${text}" is not a duration such as 90s, 10m, 2h or 30d (100 years at most)`,
  );
}

export function parseTimestamp(name: string, text: string, alternative = ""): number {
  const day = TIMESTAMP.exec(text.trim())?.[1];
  const ms = Date.parse(text.trim());
  // Date.parse rolls 30 February over into March.
  if (day && !Number.isNaN(ms) && new Date(day).toISOString().startsWith(day)) return ms;
  throw new Q2cError(
    "BAD_TIMESTAMP",
    `${name} "${text}" is not an ISO-8601 time with an offset, such as 2030-01-31T09:00:00Z${alternative}`,
  );
}

/** A time, or a duration counted from `now`: forwards (1) or backwards (-1). */
export function parseMoment(name: string, text: string, now: number, direction: 1 | -1): number {
  const ms = durationMs(text);
  return ms === undefined ? parseTimestamp(name, text, ", or a duration such as 10m") : now + direction * ms;
}
