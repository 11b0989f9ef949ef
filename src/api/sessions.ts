import * as z from "zod/mini";
import { ACCESS_LEVELS, ROLES } from "../protocol/enums";
import { Q2cError, usage } from "../protocol/errors";
import { isoTime } from "../protocol/time";
import { PathPolicy } from "../security/paths";
import { mustFindSession, validateAccess, validateProviderId } from "../sessions/address";
import type { Binding, Profile } from "../sessions/session";
import { boundByPerson } from "../sessions/session";
import { allSessions, createSession, newSessionId } from "../sessions/store";
import { optionalText, text } from "../support/fields";
import { didYouMean } from "../support/suggest";
import type { Call } from "../transport/context";
import { loadContext } from "../transport/context";
import { checkHome } from "./call";
import type { Abortable, OptionsOf, Tolerant } from "./options";
import { callback, checkOptions } from "./options";

const CREATE = {
  adapter: optionalText,
  role: z.optional(z.enum(ROLES)),
  label: optionalText,
  provider: optionalText,
  workspace: optionalText,
  model: optionalText,
  access: z.optional(z.enum(ACCESS_LEVELS)),
};
const BIND = { session: text, provider: text, reason: optionalText };

export type CreateSessionOptions = OptionsOf<typeof CREATE> & Abortable;
export type BindOptions = OptionsOf<typeof BIND> & Abortable;

export type CreatedSession = Profile & { provider_session_id: string };
export type SessionSummary = CreatedSession & { bindings: Binding[] };

export interface BoundSession {
  session_id: string;
  provider_session_id: string;
  bindings: number;
}

export async function addSession(call: Call, options: CreateSessionOptions): Promise<CreatedSession> {
  checkOptions(CREATE, options);
  const { home, config, adapters } = await loadContext(call);
  const { role = "receiver", model, access } = options;
  const adapter = adapters.find(options.adapter ?? "");
  if (!adapter) {
    const problem = options.adapter ? `no adapter "${options.adapter}"` : "--adapter is missing";
    const help =
      (await didYouMean(options.adapter ?? "", adapters.names)) || `; there are ${adapters.names.join(", ")}`;
    throw new Q2cError("UNKNOWN_ADAPTER", problem + help, "q2c adapters");
  }
  const label = options.label?.trim() ?? "";
  if (!/^[^\p{Cc}]{0,128}$/u.test(label)) throw usage("a label is one line of at most 128 characters");
  validateAccess(adapter, access);
  const provider_session_id = options.provider ? validateProviderId(adapter, options.provider) : "";
  const workspace =
    options.workspace === undefined ? undefined : new PathPolicy(home.root, config, call).workspace(options.workspace);
  const profile = { session_id: newSessionId(), role, adapter: adapter.name, label, workspace, model, access };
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
  const { home, adapters } = await loadContext(call);
  const session = await mustFindSession(home, options.session);
  const provider_session_id = validateProviderId(adapters.find(session.profile.adapter), options.provider);
  await session.update(() => boundByPerson(provider_session_id, options.reason ?? "manual bind"));
  return { session_id: session.id, provider_session_id, bindings: session.bindings.length };
}

/** The list has no place for damage, so without `onDamage` a session that cannot be read is an error. */
export async function listSessions(call: Call, options: Tolerant = {}): Promise<SessionSummary[]> {
  checkOptions({ onDamage: callback }, options);
  const raise = (error: Q2cError): never => {
    throw error;
  };
  return allSessions(await checkHome(call), options.onDamage ?? raise).map(({ profile, current, bindings }) => ({
    ...profile,
    provider_session_id: current?.id ?? "",
    bindings,
  }));
}
