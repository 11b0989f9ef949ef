import * as z from "zod/mini";
import type { Spending } from "../ack-gate/receipt";
import type { Adapter } from "../adapters/contract";
import { spendingSchema } from "../handoff/events";
import type { Home } from "../ledger/home";
import { Journal } from "../ledger/journal";
import { ACCESS_LEVELS, type Access, ROLES } from "../protocol/enums";
import { damaged } from "../protocol/errors";
import { isoTime } from "../protocol/time";
import { redact } from "../security/redact";
import { optionalText, optionalWords, text } from "../support/fields";

const profileSchema = z.object({
  session_id: text,
  role: z.enum(ROLES),
  adapter: text,
  label: text,
  workspace: optionalText,
  model: optionalText,
  access: z.optional(z.enum(ACCESS_LEVELS)),
  effort: optionalText,
  allow: optionalWords,
  /** The git work tree that its label belongs to; "" for none. A session of format 1 lacks this. */
  project: optionalText,
});
export type Profile = z.infer<typeof profileSchema>;

const entrySchema = z.object({
  at: text,
  profile: z.optional(profileSchema),
  /** Ends the current binding and, unless the id is "", starts another. */
  bind: z.optional(z.object({ provider_session_id: text, reason: text, by: z.enum(["person", "q2c"]) })),
  /** The current binding has completed a turn. */
  proven: z.optional(z.literal(true)),
  /** The directory of the current binding's first turn. */
  place: optionalText,
  /** What the provider session had spent when this turn ended. */
  totals: z.optional(z.object({ turn_id: text, ...spendingSchema.shape })),
  /** A handoff is about to name this session, so no purge may drop it. */
  wanted_by: optionalText,
  /** Its label has been freed, or a purge is deleting it. */
  ended: z.optional(z.enum(["removed", "dropped"])),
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

  get entries(): readonly SessionEntry[] {
    return this.#journal.entries;
  }

  get ended(): SessionEntry["ended"] {
    return this.entries.findLast(({ ended }) => ended)?.ended;
  }

  /** "" once it has been removed. */
  get label(): string {
    return this.ended ? "" : this.profile.label;
  }

  get name(): string {
    return this.label || this.id;
  }

  /** Where its turns run. A person's `sessions bind` starts that afresh. */
  get place(): string | undefined {
    return this.entries.findLast(({ place, bind }) => place || bind?.by === "person")?.place;
  }

  /** What the provider session has spent so far. Unknown for one that its owner may use between q2c's turns. */
  get totals(): Spending | undefined {
    return this.current?.byPerson ? undefined : this.entries.findLast(({ totals, bind }) => totals || bind)?.totals;
  }

  /** Only a provider session given at creation brings its owner's access along. A later bind widens nothing. */
  access(adapter: Adapter, asked?: Access): Access {
    const [first, second] = this.entries;
    // Of a session imported into format 1, only the time tells: the Python q2c's has microseconds.
    const isAdopted =
      second?.bind?.by === "person" &&
      second.bind.reason === "initial" &&
      second.at === first?.at &&
      /\.\d{3}\+/.test(second.at);
    return asked ?? this.profile.access ?? adapter.defaultAccess(isAdopted);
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
