import type { Access, Role } from "../../protocol/enums";
import { Q2cError } from "../../protocol/errors";
import { didYouMean } from "../../protocol/suggest";
import { isoTime } from "../../protocol/time";
import { PathPolicy } from "../../security/paths";
import { validateAccess, validateProviderId } from "../../sessions/address";
import { boundByPerson } from "../../sessions/session";
import { createSession, newSessionId } from "../../sessions/store";
import { type Invocation, usage } from "../invocation";
import { openContext } from "../open-home";

interface Flags {
  adapter?: string;
  role: Role;
  label?: string;
  provider?: string;
  workspace?: string;
  model?: string;
  access?: Access;
}

export async function run(invocation: Invocation, flags: Flags): Promise<number> {
  const { home, config, adapters } = await openContext(invocation);
  const { role, model, access } = flags;
  const adapter = adapters.find(flags.adapter ?? "");
  if (!adapter) {
    const problem = flags.adapter ? `no adapter "${flags.adapter}"` : "--adapter is missing";
    const help = (await didYouMean(flags.adapter ?? "", adapters.names)) || `; there are ${adapters.names.join(", ")}`;
    throw new Q2cError("UNKNOWN_ADAPTER", problem + help, "q2c adapters");
  }
  const label = flags.label?.trim() ?? "";
  if (!/^[^\p{Cc}]{0,128}$/u.test(label)) throw usage("a label is one line of at most 128 characters");
  validateAccess(adapter, access);
  const provider_session_id = flags.provider ? validateProviderId(adapter, flags.provider) : "";
  const workspace =
    flags.workspace === undefined ? undefined : new PathPolicy(home.root, config).workspace(flags.workspace);
  const profile = { session_id: newSessionId(), role, adapter: adapter.name, label, workspace, model, access };
  const at = isoTime(Date.now());
  await home.ensure();
  await createSession(
    home,
    profile,
    at,
    provider_session_id ? [{ at, ...boundByPerson(provider_session_id, "initial") }] : [],
  );
  await invocation.print({ ...profile, provider_session_id }, async () =>
    (await import("../text/brief")).sessionCreatedText(invocation, profile),
  );
  return 0;
}
