import * as z from "zod/mini";
import { ROLES } from "../protocol/enums";
import { Q2cError, usage } from "../protocol/errors";
import { isoTime } from "../protocol/time";
import { PathPolicy } from "../security/paths";
import { mustFindSession, validateProviderId } from "../sessions/address";
import { validateManner } from "../sessions/manner";
import type { Binding, Profile } from "../sessions/session";
import { boundByPerson } from "../sessions/session";
import { allSessions, createSession, newSessionId } from "../sessions/store";
import { optionalText, text } from "../support/fields";
import { didYouMean } from "../support/suggest";
import type { Call } from "../transport/context";
import { loadContextToAct } from "../transport/context";
import { staysRemote } from "../transport/intake/workspace";
import { checkHome } from "./call";
import type { Abortable, OptionsOf, Tolerant } from "./options";
import { callback, checkOptions } from "./options";
import { MANNER } from "./send-options";

const CREATE = {
  adapter: optionalText,
  role: z.optional(z.enum(ROLES)),
  label: optionalText,
  provider: optionalText,
  workspace: optionalText,
  ...MANNER,
};
const BIND = { session: text, provider: text, adapter: optionalText, reason: optionalText };
const REMOVE = { session: text };

export type CreateSessionOptions = OptionsOf<typeof CREATE> & Abortable;
export type BindOptions = OptionsOf<typeof BIND> & Abortable;

export type RemoveOptions = OptionsOf<typeof REMOVE> & Abortable;
export type RemovedSession = Pick<Profile, "session_id" | "label"> & { removed: true };
export type CreatedSession = Profile & { provider_session_id: string };
export type SessionSummary = CreatedSession & { bindings: Binding[] };

export interface BoundSession {
  session_id: string;
  provider_session_id: string;
  bindings: number;
}

export async function addSession(call: Call, options: CreateSessionOptions): Promise<CreatedSession> {
  checkOptions(CREATE, options);
  const { home, config, adapters } = await loadContextToAct(call);
  const { role = "receiver", model, access, effort, allow } = options;
  const adapter = adapters.find(options.adapter ?? "");
  if (!adapter) {
    const problem = options.adapter ? `no adapter "${options.adapter}"` : "--adapter is missing";
    const help =
      (await didYouMean(options.adapter ?? "", adapters.names)) || `; there are ${adapters.names.join(", ")}`;
    throw new Q2cError("UNKNOWN_ADAPTER", problem + help, "q2c adapters");
  }
  const label = options.label?.trim() ?? "";
  if (!/^[^\p{Cc}]{0,128}$/u.test(label)) throw usage("a label is one line of at most 128 characters");
  validateManner(adapter, undefined, options);
  if (adapter.remote && options.workspace !== undefined) throw staysRemote(adapter.name);
  const provider_session_id = options.provider ? validateProviderId(adapter, options.provider) : "";
  const policy = new PathPolicy(home.root, config, call);
  const workspace = options.workspace === undefined ? undefined : policy.workspace(options.workspace);
  const project = (label && !workspace && policy.workTree) || "";
  const profile = {
    session_id: newSessionId(),
    role,
    adapter: adapter.name,
    label,
    project,
    workspace,
    model,
    access,
    effort,
    allow,
  };
  const at = isoTime(Date.now());
  await home.ensure();
  await createSession(
    home,
    profile,
    at,
    provider_session_id ? [{ at, ...boundByPerson(provider_session_id, "initial") }] : [],
  );
  return { ...profile, provider_session_id };
}

export async function bindSession(call: Call, options: BindOptions): Promise<BoundSession> {
  checkOptions(BIND, options);
  const { adapters } = await loadContextToAct(call);
  const session = await mustFindSession(call, options.session);
  const { adapter = session.profile.adapter } = options;
  if (adapter !== session.profile.adapter)
    throw usage(
      `session ${session.name} belongs to ${session.profile.adapter}, and a bind cannot move it to ${adapter}`,
    );
  const provider_session_id = validateProviderId(adapters.find(session.profile.adapter), options.provider);
  await session.update(() => boundByPerson(provider_session_id, options.reason ?? "manual bind"));
  return { session_id: session.id, provider_session_id, bindings: session.bindings.length };
}

/** Frees the label and takes the session off the list. Its handoffs stay, and so does its id. */
export async function removeSession(call: Call, options: RemoveOptions): Promise<RemovedSession> {
  checkOptions(REMOVE, options);
  const { home } = await loadContextToAct(call);
  const session = await mustFindSession(call, options.session);
  await home.ensure();
  await session.update(() => (session.ended ? undefined : { ended: "removed" }));
  return { session_id: session.id, label: session.profile.label, removed: true };
}

/** The list has no place for damage, so without `onDamage` a session that cannot be read is an error. */
export async function listSessions(call: Call, options: Tolerant = {}): Promise<SessionSummary[]> {
  checkOptions({ onDamage: callback }, options);
  const raise = (error: Q2cError): never => {
    throw error;
  };
  return allSessions(await checkHome(call), options.onDamage ?? raise)
    .filter(({ ended }) => !ended)
    .map(({ profile, current, bindings }) => ({
      ...profile,
      provider_session_id: current?.id ?? "",
      bindings,
    }));
}
