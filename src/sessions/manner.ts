import type { ConfiguredAdapter } from "../adapters/registry";
import type { Terms } from "../handoff/events";
import type { Access } from "../protocol/enums";
import { Q2cError, usage } from "../protocol/errors";
import type { Session } from "./session";

const MAX_ALLOWED = 100;

/** How a turn is to work, as a send or a session asks for it. */
export type Manner = Pick<Terms, "access" | "model" | "effort" | "allow">;
export type SettledManner = Manner & { access: Access; model: string };

/** What a send asks wins over its session's, and that over the adapter's. */
export function settleManner(adapter: ConfiguredAdapter, session: Session | undefined, asked: Manner): SettledManner {
  const own: Manner = session?.profile ?? {};
  const access = session ? session.access(adapter, asked.access) : (asked.access ?? adapter.defaultAccess(false));
  const allow = access === "write" ? [...new Set([...(own.allow ?? []), ...(asked.allow ?? [])])].sort() : [];
  return {
    access,
    model: asked.model ?? own.model ?? adapter.settings.model ?? "",
    effort: asked.effort ?? own.effort,
    allow: allow.length > 0 ? allow : undefined,
  };
}

/** Refuses what the agent would otherwise ignore. */
export function validateManner(adapter: ConfiguredAdapter, session: Session | undefined, asked: Manner): void {
  const { name, efforts, enforcesRead } = adapter;
  const { access, effort, model, allow = [] } = asked;
  if (access === "read" && !enforcesRead)
    throw new Q2cError(
      "ACCESS_NOT_ENFORCEABLE",
      `${name} cannot enforce read access; leave --access out if it may write`,
      "q2c adapters",
    );
  if (model !== undefined && !/^[^\p{Cc}]{0,512}$/u.test(model))
    throw usage("a model's name is one line of at most 512 characters");
  if (effort !== undefined && !(efforts === "any" ? /^\w[\w-]{0,31}$/.test(effort) : efforts?.includes(effort))) {
    const choices = Array.isArray(efforts) ? `; use ${efforts.join(", ")}` : "";
    throw new Q2cError(
      "EFFORT_NOT_SUPPORTED",
      `${name} has no reasoning effort${efforts ? ` "${effort}"` : " to set"}${choices}`,
    );
  }
  if (allow.length === 0) return;
  if (settleManner(adapter, session, asked).access !== "write") throw usage("--allow goes with --access write");
  if (allow.length > MAX_ALLOWED) throw new Q2cError("LIMIT_EXCEEDED", `--allow takes at most ${MAX_ALLOWED} commands`);
  const unfit = allow.find(
    (command) => command.length > 512 || !/^[\w./][\w@%+=:./-]*(?: [\w@%+=:./-]+)*$/.test(command),
  );
  if (unfit !== undefined)
    throw usage(
      `--allow takes a command's first words, such as "npm test", with no quote, wildcard or shell operator; not ${JSON.stringify(unfit)}`,
    );
}
