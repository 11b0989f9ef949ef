import { distance } from "fastest-levenshtein";
import * as z from "zod/mini";
import { DRAFT_FIELDS, isDraftField } from "../protocol/draft";
import { Q2cError } from "../protocol/errors";
import { optionalText } from "../support/fields";
import { describeIssue, isObject, locateJsonError, tryJson } from "../support/schema";
import type { OptionsOf } from "./options";
import { MESSAGE, WAITING } from "./send-options";

const LINE = { to: optionalText, ...MESSAGE, timeout: WAITING.timeout };
const FOR_THE_BATCH = ["detach", "wait", "noWait", "reply", "jobs", "join", "batch"];
const NAMES = [...Object.keys(LINE), ...DRAFT_FIELDS];
const lineSchema = z.lazy(() => z.object(LINE));

export type LineOptions = OptionsOf<typeof LINE>;

/** One line of a batch: the options of `send` that it has, and its other fields, which are the envelope's. */
export async function parseLine(source: string): Promise<{ options: LineOptions; envelope: Record<string, unknown> }> {
  const json = tryJson(source);
  if (json === undefined) {
    const { column, cause } = await locateJsonError(source);
    throw new Q2cError(
      "BAD_ENVELOPE",
      `not JSON at column ${column} (${cause}); a batch holds one JSON object on each line`,
    );
  }
  if (!isObject(json)) throw new Q2cError("BAD_ENVELOPE", "a batch holds one JSON object on each line");
  const given: Record<string, unknown> = {};
  const envelope: [string, unknown][] = [];
  for (const [key, value] of Object.entries(json)) {
    const name = isDraftField(key) ? key : key.replace(/[-_]([a-z])/g, (_, letter: string) => letter.toUpperCase());
    const isOption = Object.hasOwn(LINE, name);
    // Exporters write an unset field as null or "".
    if ((isOption || isDraftField(key)) && (value === null || (value === "" && key !== "payload"))) continue;
    if (isOption)
      given[name] = typeof value === "string" && /^(artifact|attach|allow|context)$/.test(name) ? [value] : value;
    else envelope.push([isDraftField(key) ? key : checkUnknown(key, name), value]);
  }
  const options = lineSchema.safeParse(given);
  if (!options.success) throw new Q2cError("BAD_ENVELOPE", describeIssue(options.error));
  return { options: options.data, envelope: Object.fromEntries(envelope) };
}

/** An unknown field is kept, unless ignoring it would surprise its author. */
function checkUnknown(key: string, name: string): string {
  if (FOR_THE_BATCH.includes(name))
    throw new Q2cError("BAD_ENVELOPE", `"${key}" is for the whole batch, so give it as a flag`);
  const plain = (text: string): string => text.toLowerCase().replace(/[^a-z\d]/g, "");
  const typed = plain(key);
  const meant = NAMES.find((known) => {
    const word = plain(known);
    const isSwap = word.length === typed.length && [...word].sort().join() === [...typed].sort().join();
    return isSwap || distance(typed, word) <= (word.length > 7 ? 2 : word.length > 2 ? 1 : 0);
  });
  if (meant === undefined) return key;
  throw new Q2cError(
    "BAD_ENVELOPE",
    `no field "${key}"; did you mean "${meant}"? A field of your own can go in "metadata"`,
  );
}
