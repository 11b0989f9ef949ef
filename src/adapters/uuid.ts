import { Q2cError } from "../protocol/errors";

/** The UUID in lower case, as the vendors print it. `what` names the id in the refusal. */
export function requireUuid(id: string, what: string): string {
  if (/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(id)) return id.toLowerCase();
  throw new Q2cError("BAD_PROVIDER_ID", `${what} is a UUID, and ${JSON.stringify(id)} is not one`);
}
