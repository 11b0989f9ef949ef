import * as z from "zod/mini";
import type { Adapter } from "../adapters/contract";
import type { Home } from "../ledger/home";
import { Journal } from "../ledger/journal";
import { ACCESS_LEVELS, type Access, ROLES } from "../protocol/enums";
import { damaged } from "../protocol/errors";
import { isoTime } from "../protocol/time";
import { redact } from "../security/redact";
import { optionalText, text } from "../support/fields";

const profileSchema = z.object({
  session_id: text,
  role: z.enum(ROLES),
  adapter: text,
  label: text,
  workspace: optionalText,
  model: optionalText,
  access: z.optional(z.enum(ACCESS_LEVELS)),
});
export type Profile = z.infer<typeof profileSchema>;

const entrySchema = z.object({
  at: text,
  profile: z.optional(profileSchema),
  /** Ends the current binding and, unless the id is "", starts another. */
  bind: z.optional(z.object({ provider_session_id: text, reason: text, by: z.enum(["person", "q2c"]) })),
  /** The current binding has completed a turn. */
  proven: z.optional(z.literal(true)),
});
export type SessionEntry = z.infer<typeof entrySchema>;

export interface Binding {
  provider_session_id: string;
  since: string;
  until: string;
  reason: string;
}

export interface CurrentBinding {
  id: string;
  byPerson: boolean;
  /** The vendor is known to have it, so a vendor that does not is a lost session and never a fresh start. */
  proven: boolean;
}

/** A logical session: an id that never changes, and the provider sessions it has stood for. */
export class Session {
  readonly profile: Profile;
  readonly #journal: Journal<SessionEntry>;

  readonly #home: Home;

  constructor(home: Home, path: string) {
    this.#home = home;
    this.#journal = new Journal(path, entrySchema);
    this.#journal.refresh();
    const profile = this.#journal.entries[0]?.profile;
    if (!profile) throw damaged(path, "it does not start with a session");
    this.profile = profile;
  }

  get id(): string {
    return this.profile.session_id;
  }

  get createdAt(): string {
    return this.#journal.entries[0]?.at ?? "";
  }

  get bindings(): Binding[] {
    const changes = this.#journal.entries.flatMap(({ at, bind }) => (bind ? [{ at, ...bind }] : []));
    return changes
      .map(({ provider_session_id, at, reason }, index) => ({
        provider_session_id,
        since: at,
        until: changes[index + 1]?.at ?? "",
        reason,
      }))
      .filter((binding) => binding.provider_session_id !== "");
  }

  get current(): CurrentBinding | undefined {
    const { entries } = this.#journal;
    const index = entries.findLastIndex((entry) => entry.bind);
    const bind = entries[index]?.bind;
    if (!bind?.provider_session_id) return undefined;
    const byPerson = bind.by === "person";
    return {
      id: bind.provider_session_id,
      byPerson,
      proven: byPerson || entries.slice(index).some((entry) => entry.proven),
    };
  }

  access(adapter: Adapter, asked?: Access): Access {
    const access = asked ?? this.profile.access;
    return access ?? adapter.defaultAccess(this.current?.byPerson ?? false);
  }

  refresh(): void {
    this.#journal.refresh();
  }

  /** Appends what `decide` gives for the session as it is now, however often others write first. */
  async update(decide: () => Omit<SessionEntry, "at"> | undefined): Promise<void> {
    for (this.refresh(); ; ) {
      const entry = decide();
      if (
        !entry ||
        (await this.#journal.append([{ at: isoTime(Date.now()), ...entry }], () => this.#home.noteSideEffect()))
      )
        return;
    }
  }
}

export function boundByPerson(providerSessionId: string, reason: string): Pick<SessionEntry, "bind"> {
  return { bind: { provider_session_id: providerSessionId, reason: redact(reason), by: "person" } };
}
