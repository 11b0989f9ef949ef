// Codex sends a schema in OpenAI's strict mode, which has no optional properties and few keywords.
import { isObject } from "../../support/schema";
import type { JsonSchema } from "../contract";

const KEPT = /^(?:type|enum|const|description|\$ref)$/;
/** These go to the model as words, and q2c checks them afterwards. */
const DESCRIBED =
  /^(?:title|default|examples|\$comment|deprecated|format|pattern|uniqueItems|multipleOf|(?:min|max)(?:imum|Length|Items)|exclusiveM(?:in|ax)imum)$/;

class NotStrict extends Error {}

/** The same schema for strict mode, with null in place of an absent property. `undefined` if it has no such form. */
export function strictSchema(schema: JsonSchema): JsonSchema | undefined {
  try {
    return convert(schema);
  } catch (error) {
    if (error instanceof NotStrict) return undefined;
    throw error;
  }
}

function convert(node: unknown): JsonSchema {
  if (!isObject(node)) throw new NotStrict();
  const { properties, required = [], additionalProperties, items, anyOf, $defs, definitions, ...rest } = node;
  const strict = keywordsOf(rest);
  const types = [node.type].flat();
  if (types.includes("object")) {
    if (!isObject(properties) || additionalProperties) throw new NotStrict();
    const needed = [required].flat();
    if (needed.some((name) => !Object.hasOwn(properties, String(name)))) throw new NotStrict();
    strict.properties = mapValues(properties, (inner, name) =>
      needed.includes(name) ? convert(inner) : { anyOf: [convert(inner), { type: "null" }] },
    );
    Object.assign(strict, { required: Object.keys(properties), additionalProperties: false });
  }
  if (types.includes("array")) strict.items = convert(items);
  if (Array.isArray(anyOf)) strict.anyOf = anyOf.map(convert);
  if (isObject($defs)) strict.$defs = mapValues($defs, convert);
  if (isObject(definitions)) strict.definitions = mapValues(definitions, convert);
  if (strict.$ref) return { $ref: strict.$ref };
  strict.type ??= typeOfChoices(strict);
  // Exactly one of the two says what a value is.
  if (Boolean(strict.type) === Boolean(strict.anyOf)) throw new NotStrict();
  return strict;
}

function keywordsOf(node: JsonSchema): JsonSchema {
  const entries = Object.entries(node);
  if (!entries.every(([name]) => KEPT.test(name) || DESCRIBED.test(name))) throw new NotStrict();
  const limits = entries
    .filter(([name]) => DESCRIBED.test(name))
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const description = [node.description, ...limits].filter(Boolean).join("; ") || undefined;
  return { ...Object.fromEntries(entries.filter(([name]) => KEPT.test(name))), description };
}

function typeOfChoices(node: JsonSchema): string | undefined {
  const choices = [node.enum ?? node.const].flat();
  return choices.every((choice) => typeof choice === "string") ? "string" : undefined;
}

function mapValues(object: JsonSchema, map: (value: unknown, name: string) => JsonSchema): JsonSchema {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, map(value, name)]));
}
