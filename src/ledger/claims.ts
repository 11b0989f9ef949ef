import { readdirSync, statSync } from "node:fs";
import type { Liveness } from "../handoff/turn";
import { isSuspended, livenessOf, ownIdentity } from "../process/identity";
import { randomHex } from "../protocol/ids";
import { removeFile, touchFile } from "../support/durable";

/**
 * An empty file whose name says what is claimed and by which process. A claimant announces itself and then looks for
 * rivals, so of two at least one sees the other. No name is used twice, so anyone may remove a dead one.
 */
export interface Claim {
  path: string;
  fields: string[];
  owner(): Liveness;
  isOwn: boolean;
  isSuspended(): boolean;
}

export function claimName(kind: string, fields: readonly string[], owner: string = ownIdentity()): string {
  return [kind, owner, randomHex(8), ...fields].join("~");
}

/** Returns the claim's path; removing that file withdraws it. */
export function announce(directory: string, kind: string, fields: readonly string[] = []): string {
  const path = `${directory}/${claimName(kind, fields)}`;
  touchFile(path);
  return path;
}

export function claimsIn(directory: string, kind: string): Claim[] {
  return readdirSync(directory)
    .filter((name) => name.startsWith(`${kind}~`))
    .map((name) => {
      const [, identity = "", , ...fields] = name.split("~");
      return {
        path: `${directory}/${name}`,
        fields,
        owner: () => livenessOf(identity),
        isOwn: identity === ownIdentity(),
        isSuspended: () => isSuspended(identity),
      };
    });
}

/** The claims whose owner is seen to be alive. Those of dead owners are removed. */
export function living(claims: readonly Claim[]): Claim[] {
  return claims.filter((claim) => {
    const owner = claim.owner();
    if (owner === "gone") removeFile(claim.path);
    return owner === "alive";
  });
}

/** Whether a claim's owner is at work. One that Ctrl-Z has stopped must not hold up the others. */
export function isActing(claim: Claim): boolean {
  return living([claim]).length > 0 && !claim.isSuspended();
}

export function ageMs(claim: Claim): number {
  return Date.now() - (statSync(claim.path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
}
