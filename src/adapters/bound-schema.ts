import { BIND_PROPERTY } from "../protocol/lines";
import { isObject } from "../support/schema";
import type { JsonSchema } from "./contract";

const PLAIN_ROOT = /^(?:type|properties|required|additionalProperties|title|description|\$defs|definitions|\$comment)$/;

/** The schema with a property for the nonce. `undefined` if a further property could change what it means. */
export function withBindProperty({ $schema: _dialect, $id: _id, ...schema }: JsonSchema): JsonSchema | undefined {
  const { type, properties, required = [] } = schema;
  const isPlain = type === "object" && Object.keys(schema).every((keyword) => PLAIN_ROOT.test(keyword));
  // A reference to anything but a definition may lead back to the root.
  if (!isPlain || !isObject(properties) || /"\$ref":"(?!#\/(?:\$defs|definitions)\/)/.test(JSON.stringify(schema)))
    return undefined;
  const bind = { type: "string", description: "The value after Q2C-BIND: in the message" };
  return {
    ...schema,
    properties: { ...properties, [BIND_PROPERTY]: bind },
    required: [...[required].flat(), BIND_PROPERTY],
  };
}
