import { BIND_PROPERTY, bindLine, withoutProtocolLines } from "../protocol/lines";
import { isObject, tryJson } from "../support/schema";
import { pickParts, pickReply } from "./reply";

/** Says what is wrong with a value, if anything, and at which JSON Pointers. */
export type Shape = (value: unknown) => { problem: string; pointers: string[] } | undefined;

export interface JsonReply {
  /** The bare JSON and the bind line, or else the ordinary pick. */
  text: string;
  /** Why it is not of the shape that was asked for. */
  mismatch?: string;
}

/** The reply to a handoff with a schema: the last JSON that the turn gave as its answer. */
export function pickJsonReply(messages: readonly string[], nonce: string, shape: Shape): JsonReply {
  const lined = messages.map((text) => bindPropertyAsLine(text, nonce, shape));
  const { parts, bound } = pickParts(lined, nonce);
  const json = parts.flatMap(candidates).findLast((text) => tryJson(text) !== undefined);
  if (json === undefined || bound.length === 0) return { text: pickReply(lined, nonce), mismatch: "it holds no JSON" };
  return { text: `${json}\n${bindLine(nonce)}`, mismatch: shape(JSON.parse(json))?.problem };
}

/** The places where models put JSON, the best last. */
function candidates(message: string): string[] {
  const start = message.search(/^[[{]/m);
  const fenced = [...message.matchAll(/^```\w*[ \t\r]*\n([\s\S]*?)^```/gm)].map(([, inner = ""]) => inner);
  return [...fenced, start > 0 ? message.slice(start) : "", message].map((text) => text.trim());
}

function bindPropertyAsLine(message: string, nonce: string, shape: Shape): string {
  if (!message.includes(BIND_PROPERTY)) return message;
  const value = candidates(withoutProtocolLines(message, nonce)).map(tryJson).findLast(isObject);
  if (!value || !String(value[BIND_PROPERTY]).includes(nonce)) return message;
  delete value[BIND_PROPERTY];
  // A vendor's strict mode has no optional properties, so the model was made to give null for those it left out.
  for (const pointer of shape(value)?.pointers ?? []) dropIfNull(value, pointer);
  return `${JSON.stringify(value)}\n${bindLine(nonce)}`;
}

function dropIfNull(root: object, pointer: string): void {
  const steps = pointer.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const name = steps.pop() ?? "";
  const parent = steps.slice(1).reduce<unknown>((at, step) => Object(at)[step], root);
  if (isObject(parent) && parent[name] === null) delete parent[name];
}
