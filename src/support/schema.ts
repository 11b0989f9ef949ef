import type { ParseError } from "jsonc-parser";
import type * as z from "zod/mini";

/** The first thing a schema found wrong, as `field: problem`. */
export function describeIssue(error: z.core.$ZodError, within: readonly string[] = []): string {
  const [issue] = error.issues;
  if (!issue) return "it is not valid";
  const field = [...within, ...issue.path].join(".");
  return `${field ? `"${field}"` : "the value"} ${problemOf(issue)}`;
}

function problemOf(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return `must be ${/^[aeiou]/.test(issue.expected) ? "an" : "a"} ${issue.expected === "record" ? "JSON object" : issue.expected}`;
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    case "too_small":
      return issue.origin === "number"
        ? `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`
        : "must not be empty";
    case "unrecognized_keys":
      return `has the unknown key "${issue.keys[0]}"`;
    case "too_big":
      return `must be at most ${issue.maximum}`;
    default:
      return issue.message === "Invalid input" ? "is not valid" : issue.message;
  }
}

/** `undefined` for text that is not JSON, which no JSON value is. */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON as people write it, with comments and trailing commas. `undefined` if it is not even that. */
export async function parseLoosely(text: string): Promise<unknown> {
  const strict = tryJson(text);
  if (strict !== undefined) return strict;
  const errors: ParseError[] = [];
  const value: unknown = (await import("jsonc-parser")).parse(text, errors, { allowTrailingComma: true });
  return errors.length === 0 ? value : undefined;
}

/** Where and why `text` was turned down; the messages of JSON.parse give no line and quote the text. */
export async function locateJsonError(
  text: string,
  loosely = false,
): Promise<{ line: number; column: number; cause: string }> {
  const { visit, printParseErrorCode } = await import("jsonc-parser");
  let found: { line: number; column: number; cause: string } | undefined;
  const onError = (code: number, _offset: number, _length: number, line: number, column: number): void => {
    const cause = printParseErrorCode(code)
      .replace(/(?<=[a-z])[A-Z]/g, " $&")
      .toLowerCase();
    found ??= { line: line + 1, column: column + 1, cause };
  };
  visit(text, { onError }, { disallowComments: !loosely, allowTrailingComma: loosely });
  return found ?? { line: 1, column: 1, cause: "not JSON" };
}

/** The line of a JSON text on which the value at `path` starts. */
export async function lineOfValue(text: string, path: readonly PropertyKey[]): Promise<number> {
  const { parseTree, findNodeAtLocation } = await import("jsonc-parser");
  const tree = parseTree(text);
  const node =
    tree &&
    findNodeAtLocation(
      tree,
      path.filter((step) => typeof step !== "symbol"),
    );
  return text.slice(0, node?.offset ?? 0).split("\n").length;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
