import type { Material } from "../../artifacts/material";
import { isLocal, verifyArtifacts } from "../../artifacts/verify";
import type { Terms } from "../../handoff/events";
import { awaitsCaller, awaitsReceiver } from "../../handoff/record";
import { type Handoff, loadHandoff, summaryOf, type Tombstone } from "../../ledger/handoff";
import type { Home } from "../../ledger/home";
import { findByKey } from "../../ledger/publish";
import { ignoreDamage } from "../../ledger/scan";
import { unsettledHandoffs } from "../../ledger/unsettled";
import type { Draft } from "../../protocol/draft";
import type { Access } from "../../protocol/enums";
import { CALLER } from "../../protocol/enums";
import { Q2cError } from "../../protocol/errors";
import { sha256 } from "../../protocol/ids";
import type { Call } from "../context";
import type { Order } from "./order";

type Content = Pick<
  Draft,
  "sender" | "receiver" | "handoff_type" | "payload" | "repo_ref" | "commit_ref" | "artifact_refs"
>;

/** The content that makes two sends the same: all as typed, but the workspace as resolved, and not the expiry. */
export function fingerprintsOf(content: Content, workspaces: readonly string[]): string[] {
  const { sender = CALLER, receiver, handoff_type, payload, repo_ref = "", commit_ref = "", artifact_refs } = content;
  const artifacts = artifact_refs.map(({ type, ref, digest }) => [type, ref, digest ?? ""]);
  const opening = [sender, receiver, handoff_type || "handoff", sha256(payload)];
  return workspaces.map((workspace) =>
    sha256(JSON.stringify([...opening, workspace, repo_ref, commit_ref, artifacts])),
  );
}

/** What an earlier handoff must share with a send for that to be its repeat. */
export interface Identity {
  /** The send's own first, and then those that an earlier q2c would have made of it. */
  fingerprints: string[];
  terms: Terms;
  /** Terms in a form that is equal when they come to the same, whether they were spelt out or left to a default. */
  settle(terms: Terms): string;
}

export function termsOf(order: Order, access: Access): Terms {
  const { input, diff, base, attach = [], context = [], schema } = order;
  // A turn that can write may change what the same pipe gives the next time.
  const piped = input && access === "read" ? sha256(input.bytes) : "";
  const isAsked = piped || diff || base !== undefined || attach.length + context.length > 0;
  return {
    access: order.access,
    model: order.model,
    effort: order.effort,
    allow: order.allow,
    schema_sha256: schema && sha256(schema),
    material_sha256: isAsked ? sha256(JSON.stringify([piped, base ?? Boolean(diff), attach, context])) : undefined,
  };
}

/** The earlier handoff that a send repeats. Different content under its key or id is refused. */
export async function findDuplicate(
  home: Home,
  draft: Draft,
  identity: Identity,
): Promise<Handoff | Tombstone | undefined> {
  if (!home.check()) return undefined;
  const byKey = draft.idempotency_key === undefined ? undefined : await findByKey(home, draft.idempotency_key);
  const byId = draft.request_id === undefined ? undefined : loadHandoff(home, draft.request_id);
  for (const earlier of [byKey, byId]) {
    const difference = earlier && differenceFrom(earlier, identity);
    if (difference) throw conflict(earlier, `whose ${difference} differ`);
  }
  return byKey ?? byId;
}

/** A handoff with the same content whose reply has not been collected yet. */
export function findUncollected(home: Home, identity: Identity): Handoff | undefined {
  const isUnderWay = ({ record }: Handoff): boolean => awaitsReceiver(record) || awaitsCaller(record);
  const open = home.check() ? unsettledHandoffs(home, ignoreDamage) : [];
  return open.findLast((handoff) => isUnderWay(handoff) && !differenceFrom(handoff, identity));
}

/** Whether the files that a handoff was sent with are no longer those that its repeat names. */
export async function hasOtherMaterial(call: Call, earlier: Handoff, now: readonly Material[]): Promise<boolean> {
  const kept = earlier.material().map(({ artifact }) => artifact);
  // A handoff of format 1 kept none.
  if (kept.length > 0 && now.some(({ bytes }, index) => sha256(bytes) !== kept[index]?.digest)) return true;
  const pointedAt = earlier.header().artifact_refs.filter((artifact) => isLocal(artifact) && !kept.includes(artifact));
  const checks = await verifyArtifacts(pointedAt, { repo: "", workspace: "", caller: call });
  return checks.some(({ state }) => state === "DIVERGED");
}

export function conflict(earlier: Handoff | Tombstone, how: string): Q2cError {
  const { request_id } = summaryOf(earlier);
  const detail = `this idempotency key or request id belongs to ${request_id}, ${how}; use a new one`;
  return new Q2cError("IDEMPOTENCY_CONFLICT", detail, `q2c inspect ${request_id}`);
}

function differenceFrom(earlier: Handoff | Tombstone, { fingerprints, terms, settle }: Identity): string | undefined {
  const summary = summaryOf(earlier);
  if (!fingerprints.includes(summary.fingerprint)) return "addresses, type, payload, workspace or refs";
  // A tombstone of format 1 has no terms.
  const isSame = !summary.terms || settle(summary.terms) === settle(terms);
  return isSame ? undefined : "access, model, effort, allowed commands, schema or material";
}
