import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { ROLES, STATES } from "../protocol/enums";
import { envelopeSchema } from "../protocol/envelope";
import { Q2cError } from "../protocol/errors";
import { unless } from "../support/errno";
import { describeIssue, tryJson } from "../support/schema";

const optionalText = z.nullish(z.string());
const time = z.string().check(z.refine((text) => !Number.isNaN(Date.parse(text)), "is not a time"));
const legSchema = z.object({ attempts: z.number(), max: z.number() });

const recordSchema = z.object({
  envelope: z.extend(envelopeSchema, { created_at: time }),
  state: z.enum(STATES),
  nonce: z.string(),
  delivery: z.object({ request: legSchema, result: legSchema }),
  history: z._default(z.array(z.object({ at: time, note: optionalText })), []),
  result: z.nullish(z.object({ file: optionalText, sha256: optionalText, responded_at: optionalText })),
  payload_secret_suspected: z._default(z.boolean(), false),
  result_body_only_protocol: z._default(z.boolean(), false),
  failure_class: optionalText,
  reason: optionalText,
});
export type PythonRecord = z.infer<typeof recordSchema>;

const sessionSchema = z.object({
  session_id: z.string(),
  role: z.enum(ROLES),
  adapter: z.string(),
  label: optionalText,
  bindings: z.array(
    z.object({ provider_session_id: z.string(), since: time, until: optionalText, reason: optionalText }),
  ),
});
export type PythonSession = z.infer<typeof sessionSchema>;

const eventSchema = z.looseObject({ at: time, ev: z.string(), request_id: optionalText });
export type PythonEvent = z.infer<typeof eventSchema>;

export interface PythonHome {
  records: PythonRecord[];
  sessions: PythonSession[];
  events: Map<string, PythonEvent[]>;
}

export function readPythonHome(root: string): PythonHome {
  const ledger = readDocument(
    join(root, "state/ledger.json"),
    z.object({ records: z.record(z.string(), recordSchema) }),
  );
  const registry = readDocument(
    join(root, "state/sessions.json"),
    z.object({ sessions: z.record(z.string(), sessionSchema) }),
  );
  const path = join(root, "trace/events.jsonl");
  const lines = (readText(path) ?? "").split("\n");
  const events = new Map<string, PythonEvent[]>();
  lines.forEach((line, index) => {
    const isTorn = index === lines.length - 1 && tryJson(line) === undefined;
    if (isTorn || line.trim() === "") return;
    const event = parse(`${path}, line ${index + 1}`, line, eventSchema);
    const own = events.get(event.request_id ?? "") ?? [];
    own.push(event);
    events.set(event.request_id ?? "", own);
  });
  return { records: Object.values(ledger?.records ?? {}), sessions: Object.values(registry?.sessions ?? {}), events };
}

export function cannotImport(where: string, cause: string): Q2cError {
  return new Q2cError("RECORD_DAMAGED", `nothing was imported: ${where}: ${cause}`, "q2c init");
}

function readText(path: string): string | undefined {
  return unless(["ENOENT"], () => new TextDecoder().decode(readFileSync(path)));
}

function readDocument<T>(path: string, schema: z.ZodMiniType<T>): T | undefined {
  const text = readText(path);
  return text === undefined ? undefined : parse(path, text, schema);
}

function parse<T>(where: string, text: string, schema: z.ZodMiniType<T>): T {
  const json = tryJson(text);
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  throw cannotImport(where, json === undefined ? "it is not valid JSON" : describeIssue(parsed.error));
}
