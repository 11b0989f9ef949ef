import which from "which";

/** A program's path as a shell would find it. */
export function findProgram(name: string): string | undefined {
  return which.sync(name, { nothrow: true }) ?? undefined;
}
