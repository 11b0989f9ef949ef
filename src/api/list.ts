import * as z from "zod/mini";
import { describeRow, listRows } from "../ledger/listing";
import type { State } from "../protocol/enums";
import { CALLER, isOneOf, STATES } from "../protocol/enums";
import { usage } from "../protocol/errors";
import { isoTime, parseMoment } from "../protocol/time";
import { isTerminalState } from "../protocol/transitions";
import { optionalText, text } from "../support/fields";
import { didYouMean } from "../support/suggest";
import type { Call } from "../transport/context";
import { checkHome } from "./call";
import { Damage } from "./damage";
import type { OptionsOf, Tolerant } from "./options";
import { callback, checkOptions, count } from "./options";

export const LIST = {
  state: z.optional(z.array(text)),
  session: optionalText,
  since: optionalText,
  grep: optionalText,
  limit: count,
};

export type ListOptions = OptionsOf<typeof LIST> & Tolerant;

export interface Listing {
  home: string;
  ledger: "ok" | "ABSENT" | "DAMAGED";
  counts_by_state: Partial<Record<State, number>>;
  in_flight: string[];
  records: Record<string, State>;
  /** Newest first. */
  rows: ListRow[];
  damaged?: string[];
}

export interface ListRow {
  request_id: string;
  state: State;
  created_at: string;
  sender: string;
  receiver: string;
  /** The git work tree that it was sent from, else the directory. */
  project: string;
  /** The start of the payload's first line, redacted. */
  subject: string;
}

export async function list(call: Call, options: ListOptions = {}): Promise<Listing> {
  checkOptions({ ...LIST, onDamage: callback }, options);
  const { state, session, since, grep, limit } = options;
  const home = await checkHome(call);
  const damage = new Damage(options);
  const filter = {
    states: state && (await Promise.all(state.flatMap((typed) => typed.split(",")).map(stateOf))),
    session: session === undefined ? undefined : await sessionOf(call, session),
    matches: grep === undefined ? undefined : (await import("../ledger/grep")).holdsText(home, grep),
    sinceMs: since === undefined ? undefined : parseMoment("--since", since, Date.now(), -1),
    limit,
  };
  const rows = home.check() ? listRows(home, filter, damage.add) : [];
  const counts_by_state: Listing["counts_by_state"] = {};
  const records: Listing["records"] = {};
  for (const { id, state } of rows) {
    counts_by_state[state] = (counts_by_state[state] ?? 0) + 1;
    records[id] = state;
  }
  const in_flight = rows.filter(({ state }) => !isTerminalState(state)).map(({ id }) => id);
  const ledger = damage.field.damaged ? "DAMAGED" : home.check() ? "ok" : "ABSENT";
  const listed = rows.map((row): ListRow => {
    const { id, state, createdMs, sender, receiver, project, subject } = describeRow(home, row);
    return { request_id: id, state, created_at: isoTime(createdMs), sender, receiver, project, subject };
  });
  return { home: home.root, ledger, counts_by_state, in_flight, records, rows: listed, ...damage.field };
}

async function stateOf(typed: string): Promise<State> {
  const state = typed.trim().toUpperCase().replace("-", "_");
  if (isOneOf(STATES, state)) return state;
  throw usage(`no state "${typed}"${(await didYouMean(state, STATES)) || `; there are ${STATES.join(", ")}`}`);
}

async function sessionOf(call: Call, address: string): Promise<string> {
  return address === CALLER ? address : (await (await import("../sessions/address")).mustFindSession(call, address)).id;
}
