import type { ConfiguredAdapter } from "../../adapters/registry";
import type { NewEvent, TraceEvent } from "../../handoff/events";
import { Handoff, loadHandoff, type Tombstone } from "../../ledger/handoff";
import type { NewHandoff } from "../../ledger/publish";
import { requestText } from "../../protocol/dispatch";
import type { Draft } from "../../protocol/draft";
import { type Access, CALLER } from "../../protocol/enums";
import { Q2cError } from "../../protocol/errors";
import { randomHex } from "../../protocol/ids";
import { PathPolicy } from "../../security/paths";
import { suspectsSecret } from "../../security/redact";
import { mustFindSession, validateAccess } from "../../sessions/address";
import type { Caller } from "../../sessions/caller";
import { overlaps, packSeats, seatsOf } from "../../sessions/seats";
import type { Profile, Session } from "../../sessions/session";
import { findSession, newSessionId } from "../../sessions/store";
import type { Context } from "../context";
import { fitsAdapter } from "../launcher";
import { findDuplicate, fingerprintOf } from "./duplicates";
import { buildEnvelope } from "./envelope";

interface IntakeOptions {
  model?: string;
  access?: Access;
  /** The caller will wait for the outcome. */
  waits: boolean;
}

/** A send that has passed every check, with nothing stored yet. */
export type Prepared = { draft: Draft; fingerprint: string } & (
  | { duplicateOf: Handoff | Tombstone }
  | { handoff: NewHandoff; newSession: Profile | undefined }
);

/** Checks sends against the home, the configuration and the caller. */
export class Preparer {
  readonly #caller: Caller;
  readonly #context: Context;
  readonly #options: IntakeOptions;
  readonly #policy: PathPolicy;
  readonly #parent: Handoff | undefined;
  /** A batch names the same few addresses and directories again and again. */
  readonly #sessions = new Map<string, Session | undefined>();
  readonly #workspaces = new Map<string, string>();

  constructor(context: Context, options: IntakeOptions) {
    const { home, config, env } = context;
    const parent = env.Q2C_PARENT && home.check() ? loadHandoff(home, env.Q2C_PARENT) : undefined;
    this.#caller = context.caller();
    this.#context = context;
    this.#options = options;
    this.#policy = new PathPolicy(home.root, config, context);
    this.#parent = parent instanceof Handoff ? parent : undefined;
  }

  async prepare(draft: Draft): Promise<Prepared> {
    const { home, adapters } = this.#context;
    const receiver =
      this.#find(draft.receiver) ??
      (adapters.find(draft.receiver.trim()) ? undefined : await mustFindSession(home, draft.receiver, adapters.names));
    const sender =
      draft.sender === undefined || draft.sender === CALLER
        ? undefined
        : (this.#find(draft.sender) ?? (await mustFindSession(home, draft.sender)));
    const workspace = this.#workspace(draft, receiver);
    const fingerprint = fingerprintOf(draft, workspace);
    const duplicateOf = await findDuplicate(home, draft, fingerprint);
    if (duplicateOf) return { draft, fingerprint, duplicateOf };

    const adapter = adapters.get(receiver?.profile.adapter ?? draft.receiver.trim());
    const acker = sender && !this.#caller.is(sender) ? sender : undefined;
    const waitsOn = this.#options.waits ? [receiver, acker].filter((session) => session !== undefined) : [];
    const depth = this.#checkParties(adapter, receiver, sender, acker);
    this.#caller.refuseLoop(waitsOn);
    const { model, access } = this.#options;
    const newSession: Profile | undefined = receiver
      ? undefined
      : { session_id: newSessionId(), role: "receiver", adapter: adapter.name, label: "", workspace, model, access };
    const parties = {
      sender: (sender ?? this.#caller.session)?.id ?? CALLER,
      receiver: receiver?.id ?? newSession?.session_id ?? "",
    };
    const envelope = await buildEnvelope(
      draft,
      { ...parties, workspace, correlationId: this.#parent?.record.origin.correlation_id, caller: this.#context },
      this.#policy,
    );
    const nonce = randomHex(16);
    if (adapter.maxInputChars !== undefined && !fitsAdapter(adapter, requestText(envelope, nonce))) {
      throw new Q2cError(
        "PAYLOAD_TOO_LARGE",
        `${adapter.name} takes at most ${adapter.maxInputChars} characters, with q2c's own lines; pass the text as an artifact`,
      );
    }
    const { request_id, created_at } = envelope;
    const origin: NewHandoff["origin"] = {
      nonce,
      fingerprint,
      workspace,
      depth,
      access,
      model,
      payload_secret_suspected: suspectsSecret(draft.payload),
      ack_by: acker ? "agent" : "caller",
      attempts_max: this.#context.config.delivery_attempts_max,
      parent_request_id: this.#parent?.id,
    };
    const queued: NewEvent & Omit<TraceEvent, "seq"> = {
      at: created_at,
      request_id,
      leg: "request",
      from_state: "CREATED",
      ev: "queued",
      to_state: "QUEUED",
    };
    return { draft, fingerprint, handoff: { envelope, origin, events: [queued] }, newSession };
  }

  #find(address: string): Session | undefined {
    if (!this.#sessions.has(address)) this.#sessions.set(address, findSession(this.#context.home, address));
    return this.#sessions.get(address);
  }

  #workspace(draft: Draft, receiver: Session | undefined): string {
    const own = receiver?.profile.workspace;
    if (!draft.workspace_ref && own) return this.#policy.sessionWorkspace(own);
    const typed = draft.workspace_ref || ".";
    const workspace = this.#workspaces.get(typed) ?? this.#policy.workspace(typed);
    this.#workspaces.set(typed, workspace);
    return workspace;
  }

  /** Returns how deep in a chain of handoffs this one is. */
  #checkParties(
    adapter: ConfiguredAdapter,
    receiver: Session | undefined,
    sender: Session | undefined,
    acker: Session | undefined,
  ): number {
    const { config, adapters } = this.#context;
    if (receiver && sender && overlaps(packSeats(seatsOf(receiver)), seatsOf(sender))) {
      throw new Q2cError(
        "SELF_SEND",
        `session ${receiver.profile.label || receiver.id} cannot send to itself`,
        "q2c sessions list",
      );
    }
    validateAccess(adapter, this.#options.access);
    const paid = [adapter, acker && adapters.get(acker.profile.adapter)].find((party) => party?.live);
    if (paid && !config.live) {
      const detail = `launching ${paid.name} costs money, so it needs Q2C_LIVE=1, or "live": true in config.json`;
      throw new Q2cError("LIVE_NOT_AUTHORIZED", detail, "export Q2C_LIVE=1");
    }
    const depth = (this.#parent?.record.origin.depth ?? 0) + 1;
    if (depth <= config.max_depth) return depth;
    throw new Q2cError(
      "HANDOFF_LOOP",
      `this handoff would be ${depth} deep in a chain of agents, and max_depth is ${config.max_depth}`,
      `q2c trace ${this.#parent?.id}`,
    );
  }
}
