import { isAbsolute } from "node:path";
import type { NewEvent, TraceEvent } from "../../handoff/events";
import type { Tombstone } from "../../ledger/handoff";
import { FILES, Handoff } from "../../ledger/handoff";
import type { NewHandoff } from "../../ledger/publish";
import type { Draft } from "../../protocol/draft";
import { CALLER } from "../../protocol/enums";
import { Q2cError } from "../../protocol/errors";
import { randomHex } from "../../protocol/ids";
import { isTerminalState } from "../../protocol/transitions";
import { PathPolicy } from "../../security/paths";
import { suspectsSecret } from "../../security/redact";
import { settleManner, validateManner } from "../../sessions/manner";
import type { Profile } from "../../sessions/session";
import { newSessionId } from "../../sessions/store";
import { pathFrom, realPath } from "../../support/real-path";
import type { Context } from "../context";
import type { Identity } from "./duplicates";
import { conflict, findDuplicate, findUncollected, fingerprintsOf, hasOtherMaterial, termsOf } from "./duplicates";
import { enclose, requireFit } from "./enclose";
import { buildEnvelope, resolveRepo } from "./envelope";
import type { Gathered } from "./gather";
import type { Order, Prepared } from "./order";
import type { Parties } from "./parties";
import { AddressBook, canReachWindow, checkParties } from "./parties";
import type { Workspace } from "./workspace";
import { chooseWorkspace } from "./workspace";

export interface IntakeOptions {
  /** The caller will wait for the outcome. */
  waits: boolean;
  detach?: boolean;
  /** A send with no key joins a handoff of the same content whose reply is still to be collected. */
  joinsRunning?: boolean;
}

/** Checks sends against the home, the configuration and the caller. */
export class Preparer {
  readonly addresses: AddressBook;
  readonly #context: Context;
  readonly #options: IntakeOptions;
  readonly #policy: PathPolicy;
  readonly #project: string;
  /** A batch names the same few directories again and again. */
  readonly #workspaces = new Map<string, Workspace>();

  constructor(context: Context, options: IntakeOptions) {
    this.addresses = new AddressBook(context);
    this.#context = context;
    this.#options = options;
    this.#policy = new PathPolicy(context.home.root, context.config, context);
    this.#project = this.#policy.workTree ?? this.#policy.here;
  }

  prepare(order: Order): Promise<Prepared> {
    return this.#prepare(order).catch((error: unknown) => this.#asPurgedRepeat(order.draft, error));
  }

  /** A purge may have dropped a session along with the handoff that this send repeats. */
  async #asPurgedRepeat(draft: Draft, error: unknown): Promise<Prepared> {
    if (!(error instanceof Q2cError) || error.code !== "NO_SUCH_SESSION") throw error;
    const workspaces = [realPath(pathFrom(this.#policy.cwd, draft.workspace_ref || ".")), this.#project];
    const identity = { fingerprints: fingerprintsOf(draft, workspaces), terms: {}, settle: () => "" };
    const earlier = await findDuplicate(this.#context.home, draft, identity).catch(() => undefined);
    if (!earlier || earlier instanceof Handoff) throw error;
    return { draft, identity, duplicateOf: earlier, warnings: [] };
  }

  async #prepare(order: Order): Promise<Prepared> {
    const { home, adapters } = this.#context;
    const { draft } = order;
    const receiver = await this.addresses.receiver(draft);
    const sender = await this.addresses.sender(draft);
    const adapter = adapters.get(receiver?.profile.adapter ?? draft.receiver.trim());
    const isOwn = sender !== undefined && this.#context.caller().is(sender);
    const byTurn = !isOwn || (this.#options.detach === true && (await canReachWindow(this.#context, sender)));
    const parties = { adapter, receiver, sender, acker: byTurn ? sender : undefined };
    const workspace = this.#workspace(draft, parties);
    const identity = this.#identity(order, parties, workspace);

    const earlier = hasKey(draft) ? await findDuplicate(home, draft, identity) : undefined;
    if (earlier)
      return {
        draft,
        identity,
        duplicateOf: earlier,
        warnings: await this.#checkRepeat(order, earlier, parties, workspace.path),
      };
    const running = this.#options.joinsRunning && !hasKey(draft) ? findUncollected(home, identity) : undefined;
    if (running && !(await this.#repeatDiffers(order, running, workspace.path, parties)))
      return { draft, identity, duplicateOf: running, warnings: [] };

    if (workspace.refusal) throw workspace.refusal;
    const prepared = await this.#prepareNew(order, parties, workspace.path, identity);
    if (!byTurn && this.#options.detach)
      prepared.warnings.push("the sender's window cannot be reached, so the reply will wait for q2c send --join");
    return prepared;
  }

  async #prepareNew(order: Order, parties: Parties, workspace: string, identity: Identity): Promise<Prepared> {
    const context = this.#context;
    const { draft, access, model, effort, allow } = order;
    const { adapter, receiver, sender, acker } = parties;
    validateManner(adapter, receiver, order);
    const depth = checkParties(context, parties);
    if (this.#options.waits) context.caller().refuseLoop([receiver, acker].filter((session) => session !== undefined));

    const newSession: Profile | undefined = receiver
      ? undefined
      : {
          session_id: newSessionId(),
          role: "receiver",
          adapter: adapter.name,
          label: "",
          project: "",
          workspace: draft.workspace_ref ? workspace : undefined,
          access,
          model,
          effort,
          allow,
        };
    const from = sender ?? context.caller().session;
    const parent = context.parent()?.isHere ? context.parent()?.handoff : undefined;
    const repo = resolveRepo(draft.repo_ref ?? "", this.#policy);
    const { material, commit, warnings } = await this.#gather(order, workspace, repo);
    const envelope = await buildEnvelope(
      draft,
      {
        sender: from?.id ?? CALLER,
        receiver: receiver?.id ?? newSession?.session_id ?? "",
        workspace,
        repo,
        commit,
        correlationId: parent?.record.origin.correlation_id,
        caller: context,
      },
      this.#policy,
    );
    const packed = await enclose(context, { order, adapter, envelope, material });
    const nonce = randomHex(16);
    requireFit(adapter, envelope, nonce, order.schema);

    const { request_id, created_at } = envelope;
    const origin: NewHandoff["origin"] = {
      nonce,
      fingerprint: identity.fingerprints[0] ?? "",
      workspace,
      project: this.#project,
      depth,
      ...identity.terms,
      material: packed?.stored,
      payload_secret_suspected: suspectsSecret(draft.payload) || packed?.secretSuspected === true,
      ack_by: acker ? "agent" : "caller",
      attempts_max: context.config.delivery_attempts_max,
      parent_request_id: parent?.id,
    };
    const queued: NewEvent & Omit<TraceEvent, "seq"> = {
      at: created_at,
      request_id,
      leg: "request",
      from_state: "CREATED",
      ev: "queued",
      to_state: "QUEUED",
    };
    const files = { ...packed?.files, ...(order.schema && { [FILES.schema]: Buffer.from(order.schema) }) };
    const named = [receiver, from].filter((session) => session !== undefined);
    return {
      draft,
      identity,
      warnings,
      handoff: { envelope, origin, events: [queued], files },
      newSession,
      parties: named,
    };
  }

  /** A repeat after its files have changed must not pass off the old answer as one about the new files. */
  async #checkRepeat(
    order: Order,
    earlier: Handoff | Tombstone,
    parties: Parties,
    workspace: string,
  ): Promise<string[]> {
    if (!(earlier instanceof Handoff) || !(await this.#repeatDiffers(order, earlier, workspace, parties))) return [];
    if (isTerminalState(earlier.record.state))
      throw conflict(earlier, "whose material or artifacts have changed since");
    return ["the material has changed since the first send, and the reply is about the earlier version"];
  }

  async #repeatDiffers(
    order: Order,
    earlier: Handoff,
    workspace: string,
    { adapter, receiver }: Parties,
  ): Promise<boolean> {
    // The first turn may have made those changes itself.
    if (settleManner(adapter, receiver, order).access !== "read") return false;
    const gathered = await this.#gather(order, workspace, earlier.header().repo_ref).catch((error: unknown) => {
      if (!(error instanceof Q2cError)) throw error;
      // A file that has been deleted since asks nothing new. An empty diff does.
      return error.code === "INPUT_UNREADABLE" ? { material: [] } : undefined;
    });
    return !gathered || hasOtherMaterial(this.#context, earlier, gathered.material);
  }

  async #gather(order: Order, workspace: string, repo: string): Promise<Gathered> {
    const { input, diff, base, attach, draft } = order;
    if (!diff && base === undefined && !attach?.length && !draft.commit_ref)
      return { material: input ? [input] : [], commit: "", warnings: [] };
    // "My changes" are those of the project that the caller is in, unless the send names another.
    const repository = isAbsolute(repo) ? repo : draft.workspace_ref ? workspace : (this.#policy.workTree ?? workspace);
    return (await import("./gather")).gatherMaterial(this.#context, order, {
      repository,
      isRemoteRepo: repo !== "" && !isAbsolute(repo),
    });
  }

  #workspace(draft: Draft, parties: Parties): Workspace {
    const name = `${parties.receiver?.id ?? parties.adapter.name} ${draft.workspace_ref ?? ""}`;
    const workspace = this.#workspaces.get(name) ?? chooseWorkspace(this.#context.home, this.#policy, draft, parties);
    this.#workspaces.set(name, workspace);
    return workspace;
  }

  #identity(order: Order, { adapter, receiver }: Parties, { path, refusal }: Workspace): Identity {
    const { draft } = order;
    // Format 1 took the caller's directory for a session that had none, and an imported handoff may have no workspace at all.
    const former =
      draft.workspace_ref || !hasKey(draft) ? [] : [this.#policy.here, ""].filter((other) => other !== path);
    const workspaces = refusal?.code === "WRONG_PROJECT" ? former : [path, ...former];
    return {
      fingerprints: fingerprintsOf(draft, workspaces),
      terms: termsOf(order, settleManner(adapter, receiver, order).access),
      settle: (terms) =>
        JSON.stringify([settleManner(adapter, receiver, terms), terms.schema_sha256, terms.material_sha256]),
    };
  }
}

function hasKey({ idempotency_key, request_id }: Draft): boolean {
  return idempotency_key !== undefined || request_id !== undefined;
}
