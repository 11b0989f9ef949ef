import { basename } from "node:path";
import type { Material } from "../artifacts/material";
import { parseArtifactSpec, validateDraft } from "../protocol/draft";
import { MAX_MATERIAL_BYTES, MAX_PAYLOAD_BYTES } from "../protocol/envelope";
import { Q2cError, usage } from "../protocol/errors";
import { BIND_PROPERTY } from "../protocol/lines";
import { messageOf } from "../support/errno";
import { isObject, locateJsonError, parseLoosely } from "../support/schema";
import type { Call } from "../transport/context";
import type { Order } from "../transport/intake/order";
import type { Piped } from "./input";
import type { MessageOptions } from "./send-options";

const MAX_SCHEMA_BYTES = 64 * 1024;

/** The envelope's field for each option that has one. */
export const ENVELOPE_FIELDS = {
  to: "receiver",
  from: "sender",
  type: "handoff_type",
  workspace: "workspace_ref",
  repo: "repo_ref",
  commit: "commit_ref",
  idem: "idempotency_key",
  requestId: "request_id",
  expires: "expires_at",
} as const;

/** Turns options into orders. It reads the files that hold their text, and checks each schema once. */
export class OrderReader {
  readonly #call: Call;
  readonly #piped: Piped;
  readonly #timeoutMs: number | undefined;
  #lastSchema: { given: string; checked: string } | undefined;

  constructor(call: Call, piped: Piped, timeoutMs?: number) {
    this.#call = call;
    this.#piped = piped;
    this.#timeoutMs = timeoutMs;
  }

  /** `envelope` holds the fields that a line of a batch gives by the envelope's own names. */
  async read(options: MessageOptions & { to?: string }, envelope: Record<string, unknown> = {}): Promise<Order> {
    const { payload, payloadFile, material, artifact, model, access, effort, allow, diff, base, attach, context } =
      options;
    if (payloadFile !== undefined && payload !== undefined && material !== undefined)
      throw usage("material and a payload file cannot both go with a payload; attach one of them");
    const fields = { ...envelope };
    for (const [option, field] of Object.entries(ENVELOPE_FIELDS)) {
      const value = options[option as keyof typeof ENVELOPE_FIELDS];
      if (value === undefined) continue;
      if (field in fields && fields[field] !== value)
        throw new Q2cError("BAD_ENVELOPE", `"${option}" and "${field}" are one field, and differ`);
      fields[field] = value;
    }
    if (artifact) fields.artifact_refs = [fields.artifact_refs ?? [], artifact.map(parseArtifactSpec)].flat();
    const schema = options.schema === undefined ? undefined : await this.#schema(options.schema);
    fields.payload = payload ?? (payloadFile === undefined ? undefined : await this.#payload(payloadFile));
    const draft = validateDraft(fields);
    const input = await this.#input(material, payload === undefined ? undefined : payloadFile);
    return { draft, schema, input, model, access, effort, allow, diff, base, attach, context };
  }

  async #payload(file: string): Promise<string> {
    const input = {
      flag: "--payload-file",
      maxBytes: MAX_PAYLOAD_BYTES,
      tooLarge: "PAYLOAD_TOO_LARGE",
      timeoutMs: this.#timeoutMs,
    } as const;
    return (await import("./input")).readText(this.#call, file, input, this.#piped);
  }

  async #input(given: MessageOptions["material"], file: string | undefined): Promise<Material | undefined> {
    const input = {
      flag: file === "-" ? "" : "--payload-file",
      maxBytes: MAX_MATERIAL_BYTES,
      tooLarge: "LIMIT_EXCEEDED",
      timeoutMs: this.#timeoutMs,
    } as const;
    const bytes =
      file === undefined
        ? Buffer.from(given ?? "")
        : await (await import("./input")).readBytes(this.#call, file, input, this.#piped);
    if (bytes.length === 0) return undefined;
    const isFile = file !== undefined && file !== "-";
    return isFile
      ? { title: `the file ${JSON.stringify(file)}`, name: basename(file), bytes }
      : { title: "the input", name: "input.txt", bytes };
  }

  async #schema(typed: string | object): Promise<string> {
    const given = JSON.stringify(typed);
    if (this.#lastSchema?.given !== given) this.#lastSchema = { given, checked: await this.#checkSchema(typed) };
    return this.#lastSchema.checked;
  }

  async #checkSchema(typed: string | object): Promise<string> {
    const name = typeof typed === "string" ? `--schema ${typed}` : "the schema";
    const input = { flag: "--schema", maxBytes: 16 * MAX_SCHEMA_BYTES, tooLarge: "LIMIT_EXCEEDED" } as const;
    const source =
      typeof typed === "string"
        ? await (await import("./input")).readText(this.#call, typed, input, this.#piped)
        : JSON.stringify(typed);
    const schema = await parseLoosely(source);
    if (schema === undefined) {
      const { line, column, cause } = await locateJsonError(source, true);
      throw new Q2cError("BAD_SCHEMA", `${name} is not JSON at line ${line}, column ${column}: ${cause}`);
    }
    if (!isObject(schema)) throw new Q2cError("BAD_SCHEMA", `${name} must hold a JSON object`);
    try {
      const compact = JSON.stringify(schema);
      if (Buffer.byteLength(compact) > MAX_SCHEMA_BYTES) throw new Q2cError("LIMIT_EXCEEDED", `${name} is over 64 KiB`);
      if (isObject(schema.properties) && BIND_PROPERTY in schema.properties)
        throw new Error(`the property ${BIND_PROPERTY} is q2c's own`);
      (await import("../ack-gate/shape")).compileShape(schema, false);
      return compact;
    } catch (error) {
      throw error instanceof Q2cError
        ? error
        : new Q2cError("BAD_SCHEMA", `${name} is not a valid JSON Schema: ${messageOf(error)}`);
    }
  }
}
