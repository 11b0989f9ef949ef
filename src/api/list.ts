import * as z from "zod/mini";
import type { Home } from "../ledger/home";
import type { Row } from "../ledger/index-file";
import { listRows } from "../ledger/listing";
import type { State } from "../protocol/enums";
import { CALLER, isOneOf, STATES } from "../protocol/enums";
import { usage } from "../protocol/errors";
import { parseMoment } from "../protocol/time";
import { isTerminalState } from "../protocol/transitions";
import { optionalText, text } from "../support/fields";
import { didYouMean } from "../support/suggest";
import type { Call } from "../transport/context";
import { checkHome } from "./call";
import { Damage } from "./damage";
import type { OptionsOf, Tolerant } from "./options";
import { callback, checkOptions, count } from "./options";

const LIST = { state: z.optional(z.array(text)), session: optionalText, since: optionalText, limit: count };

export type ListOptions = OptionsOf<typeof LIST> & Tolerant;

export interface Listing {
  home: string;
  ledger: "ok" | "ABSENT" | "DAMAGED";
  counts_by_state: Partial<Record<State, number>>;
  in_flight: string[];
  records: Record<string, State>;
  damaged?: string[];
}

export type { Row };

export async function list(call: Call, options: ListOptions = {}): Promise<Listing> {
  return (await listWithRows(call, options)).listing;
}

export async function listWithRows(call: Call, options: ListOptions): Promise<{ listing: Listing; rows: Row[] }> {
  checkOptions({ ...LIST, onDamage: callback }, options);
  const { state, session, since, limit } = options;
  const home = await checkHome(call);
  const damage = new Damage(options);
  const filter = {
    states: state && (await Promise.all(state.flatMap((typed) => typed.split(",")).map(stateOf))),
    session: session === undefined ? undefined : await sessionOf(home, session),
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
  return { rows, listing: { home: home.root, ledger, counts_by_state, in_flight, records, ...damage.field } };
}

async function stateOf(typed: string): Promise<State> {
  const state = typed.trim().toUpperCase().replace("-", "_");
  if (isOneOf(STATES, state)) return state;
  throw usage(`no state "${typed}"${(await didYouMean(state, STATES)) || `; there are ${STATES.join(", ")}`}`);
}

async function sessionOf(home: Home, address: string): Promise<string> {
  return address === CALLER ? address : (await (await import("../sessions/address")).mustFindSession(home, address)).id;
}
