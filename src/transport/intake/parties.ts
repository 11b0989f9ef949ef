import { resolve } from "node:path";
import type { RunProbe } from "../../adapters/contract";
import type { ConfiguredAdapter } from "../../adapters/registry";
import { Handoff } from "../../ledger/handoff";
import { lookUp, lookUpExactly } from "../../ledger/lookup";
import { runHelper } from "../../process/run";
import type { Draft } from "../../protocol/draft";
import { CALLER } from "../../protocol/enums";
import { Q2cError } from "../../protocol/errors";
import { mustFindSession } from "../../sessions/address";
import { overlaps, packSeats, seatsOf } from "../../sessions/seats";
import type { Session } from "../../sessions/session";
import { findSession, labelled, loadSession } from "../../sessions/store";
import type { Context } from "../context";
import { helperLimits } from "../preflight";

/** Finds the sessions that sends name. A batch names the same few again and again. */
export class AddressBook {
  readonly #context: Context;
  readonly #sessions = new Map<string, Session | undefined>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** `undefined` for an adapter's name, which stands for a fresh session. */
  async receiver(draft: Draft): Promise<Session | undefined> {
    const { adapters } = this.#context;
    const session = this.knownReceiver(draft);
    return session || adapters.find(draft.receiver.trim())
      ? session
      : mustFindSession(this.#context, draft.receiver, adapters.names);
  }

  knownReceiver({ receiver: address, workspace_ref }: Draft): Session | undefined {
    const { home, adapters, cwd } = this.#context;
    const session = this.#find(address);
    if (session || adapters.find(address.trim())) return session;
    return (
      (workspace_ref && findSession(home, address, resolve(cwd, workspace_ref))) || this.#receiverOfHandoff(address)
    );
  }

  /** `undefined` for the caller. */
  async sender({ sender: address }: Draft): Promise<Session | undefined> {
    return address === undefined || address === CALLER
      ? undefined
      : (this.#find(address) ?? mustFindSession(this.#context, address));
  }

  #find(address: string): Session | undefined {
    if (!this.#sessions.has(address))
      this.#sessions.set(address, findSession(this.#context.home, address, this.#context.cwd));
    return this.#sessions.get(address);
  }

  #receiverOfHandoff(address: string): Session | undefined {
    const { home } = this.#context;
    // Another project's label is refused, and a mistyped one must not pass for the start of some id.
    if (home.check() && labelled(home, address.trim()).length > 0) return undefined;
    const stored = (/^\s*req-/i.test(address) ? lookUp : lookUpExactly)(home, address);
    return stored instanceof Handoff ? loadSession(home, stored.record.origin.receiver) : undefined;
  }
}

export interface Parties {
  adapter: ConfiguredAdapter;
  receiver: Session | undefined;
  sender: Session | undefined;
  /** The sender, if the reply goes to it in a turn. */
  acker: Session | undefined;
}

/** Returns how deep in a chain of handoffs this one is. */
export function checkParties(
  { config, adapters, parent }: Context,
  { adapter, receiver, sender, acker }: Parties,
): number {
  if (receiver && sender && overlaps(packSeats(seatsOf(receiver)), seatsOf(sender)))
    throw new Q2cError("SELF_SEND", `session ${receiver.name} cannot send to itself`, "q2c sessions list");
  const paid = [adapter, acker && adapters.get(acker.profile.adapter)].find((party) => party?.live);
  if (paid && !config.live) throw notLive(paid.name);
  const depth = (parent()?.handoff.record.origin.depth ?? 0) + 1;
  if (depth <= config.max_depth) return depth;
  const detail = `this handoff would be ${depth} deep in a chain of agents, and max_depth is ${config.max_depth}`;
  throw new Q2cError("HANDOFF_LOOP", detail, `q2c trace ${parent()?.handoff.id}`);
}

export function notLive(agent: string): Q2cError {
  const detail = `launching ${agent} costs money, so it needs Q2C_LIVE=1, or "live": true in config.json`;
  return new Q2cError("LIVE_NOT_AUTHORIZED", detail, "export Q2C_LIVE=1");
}

/** Whether a reply can come back to the caller's own session as a turn, in the window that has it open. */
export async function canReachWindow({ adapters, cwd, env }: Context, session: Session): Promise<boolean> {
  const adapter = adapters.get(session.profile.adapter);
  const run: RunProbe = (argv) => runHelper(argv, { cwd, env }, helperLimits(env, {}));
  // A window runs a turn with its own permissions.
  return session.access(adapter) === "inherit" && (await adapter.reachesWindows?.(run)) === true;
}
