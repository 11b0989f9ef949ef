import type { Adapter } from "../adapters/contract";

/** q2c's environment without what would stop an agent or tell it that it is some other session. */
export function childEnvironment(
  adapters: readonly Adapter[],
  added: Readonly<Record<string, string>>,
): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !adapters.some((adapter) => adapter.sessionVariable === name || adapter.strips?.test(name)),
  );
  return { ...Object.fromEntries(inherited), ...added };
}
