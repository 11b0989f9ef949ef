import type { Home } from "../../ledger/home";
import { listRows } from "../../ledger/listing";
import { CALLER, isOneOf, STATES, type State } from "../../protocol/enums";
import { didYouMean } from "../../protocol/suggest";
import { parseMoment } from "../../protocol/time";
import { isTerminal } from "../../protocol/transitions";
import { Damage } from "../damage";
import { type Invocation, usage } from "../invocation";
import { openHome } from "../open-home";

const TABLE_ROWS = 20;

export async function run(
  invocation: Invocation,
  flags: { state?: string[]; session?: string; since?: string; limit?: number },
): Promise<number> {
  const home = await openHome(invocation);
  const damage = new Damage();
  const tableRows = invocation.format === "text" && flags.limit === undefined ? TABLE_ROWS : undefined;
  const filter = {
    states: flags.state && (await Promise.all(flags.state.flatMap((typed) => typed.split(",")).map(stateOf))),
    session: flags.session === undefined ? undefined : await sessionOf(home, flags.session),
    sinceMs: flags.since === undefined ? undefined : parseMoment("--since", flags.since, Date.now(), -1),
    limit: tableRows ? tableRows + 1 : flags.limit,
  };
  const rows = home.check() ? listRows(home, filter, damage.add) : [];
  const counts_by_state: Partial<Record<State, number>> = {};
  const records: Record<string, State> = {};
  for (const { id, state } of rows) {
    counts_by_state[state] = (counts_by_state[state] ?? 0) + 1;
    records[id] = state;
  }
  const in_flight = rows.filter(({ state }) => !isTerminal(state)).map(({ id }) => id);
  const ledger = damage.field.damaged ? "DAMAGED" : home.check() ? "ok" : "ABSENT";
  await invocation.print({ home: home.root, ledger, counts_by_state, in_flight, records, ...damage.field }, async () =>
    (await import("../text/list")).listText(invocation, home, rows, tableRows),
  );
  return damage.exitCode(invocation);
}

async function stateOf(typed: string): Promise<State> {
  const state = typed.trim().toUpperCase().replace("-", "_");
  if (isOneOf(STATES, state)) return state;
  throw usage(`no state "${typed}"${(await didYouMean(state, STATES)) || `; there are ${STATES.join(", ")}`}`);
}

async function sessionOf(home: Home, address: string): Promise<string> {
  return address === CALLER
    ? address
    : (await (await import("../../sessions/address")).mustFindSession(home, address)).id;
}
