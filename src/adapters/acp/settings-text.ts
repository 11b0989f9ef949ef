import { isObject } from "../../support/schema";

/** An agent's own settings, which may have comments, so that q2c can add to them. */
export async function parseSettings(text: string | undefined): Promise<Record<string, unknown>> {
  const settings: unknown = text && (await import("jsonc-parser")).parse(text);
  return isObject(settings) ? settings : {};
}
