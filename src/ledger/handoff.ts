import { readdirSync, readFileSync, rmSync } from "node:fs";
import * as z from "zod/mini";
import { attemptFiles, replyFileName, unverifiedAttempt } from "../handoff/attempt-files";
import type { StoredMaterial } from "../handoff/events";
import { cleanEvent, eventSchema, type NewEvent, type TraceEvent, termsSchema } from "../handoff/events";
import { type Attempt, applyEvent, type HandoffRecord, stampEvents, startRecord } from "../handoff/record";
import type { TurnRef } from "../process/status";
import { STATES } from "../protocol/enums";
import type { Artifact } from "../protocol/envelope";
import { type Envelope, envelopeSchema } from "../protocol/envelope";
import { damaged, Q2cError } from "../protocol/errors";
import { fileKey, sha256 } from "../protocol/ids";
import { withoutProtocolLines } from "../protocol/lines";
import { isoTime } from "../protocol/time";
import { exists, removeFile } from "../support/durable";
import { errnoOf, messageOf } from "../support/errno";
import { tryJson } from "../support/schema";
import type { Home } from "./home";
import { Journal } from "./journal";

export const FILES = {
  events: "events.jsonl",
  payload: "payload.txt",
  envelope: "envelope.json",
  schema: "schema.json",
  material: "material",
  tombstone: "purged.json",
} as const;

const tombstoneSchema = z.lazy(() =>
  z.object({
    purged: z.literal(true),
    request_id: z.string(),
    idempotency_key: z.string(),
    fingerprint: z.string(),
    state: z.enum(STATES),
    terms: z.optional(termsSchema),
  }),
);
/** What a purge leaves, so that a duplicate still launches nothing. */
export type Tombstone = z.infer<typeof tombstoneSchema>;

/** One stored handoff: its log, the record folded from that, and the files the log vouches for. */
export class Handoff {
  readonly home: Home;
  readonly key: string;
  readonly directory: string;
  readonly record: HandoffRecord;
  readonly #journal: Journal<TraceEvent>;
  #folded = 1;
  #header: Envelope | undefined;

  constructor(home: Home, key: string) {
    this.home = home;
    this.key = key;
    this.directory = home.path("handoffs", key);
    this.#journal = new Journal(this.path(FILES.events), eventSchema);
    this.#journal.refresh();
    const [first] = this.events;
    if (!first?.origin || fileKey(first.request_id) !== key)
      throw damaged(this.#journal.path, "it is not this handoff's log");
    this.record = startRecord(first.origin, first.at);
    this.#fold();
  }

  get id(): string {
    return this.record.origin.request_id;
  }

  get events(): readonly TraceEvent[] {
    return this.#journal.entries;
  }

  path(name: string): string {
    return `${this.directory}/${name}`;
  }

  turn(attempt: Attempt): TurnRef {
    return {
      files: attemptFiles(this.directory, attempt),
      turnId: attempt.launch.turn_id,
      scope: attempt.launch.scope,
      launchedAt: attempt.at,
    };
  }

  refresh(): void {
    this.#unlessPurged(() => this.#journal.refresh());
    this.#fold();
  }

  /** Applies only to the record as it was last read. False when another process wrote first. */
  async append(bodies: readonly NewEvent[]): Promise<boolean> {
    try {
      const events = stampEvents(this.record, bodies, isoTime(Date.now())).map(cleanEvent);
      return await this.#journal.append(events, () => this.home.noteSideEffect());
    } catch (error) {
      throw this.#explain(error);
    } finally {
      this.#fold();
    }
  }

  /** Appends what `decide` gives for the latest record, however often others write first. False if it gives nothing. */
  async update(decide: (record: HandoffRecord) => NewEvent | undefined): Promise<boolean> {
    for (this.refresh(); ; ) {
      const body = decide(this.record);
      if (!body) return false;
      if (await this.append([body])) return true;
    }
  }

  /** The envelope, with an empty payload. */
  header(): Envelope {
    if (this.#header) return this.#header;
    const envelope = envelopeSchema.safeParse(
      tryJson(this.read(FILES.envelope, this.record.origin.envelope_sha256).toString()),
    );
    if (!envelope.success) throw damaged(this.path(FILES.envelope), "it is not an envelope");
    // The home may have been moved since the material's paths were written.
    const { material = [] } = this.record.origin;
    const copies = envelope.data.artifact_refs.slice(envelope.data.artifact_refs.length - material.length);
    for (const [index, copy] of copies.entries()) copy.ref = this.path(material[index]?.file ?? "");
    this.#header = envelope.data;
    return envelope.data;
  }

  envelope(): Envelope {
    return { ...this.header(), payload: this.#payload().toString() };
  }

  reply(): string | undefined {
    const { reply } = this.record;
    return reply && this.read(reply.file, reply.sha256).toString();
  }

  /** The reply without q2c's own lines: the one that passed the gates, or else the latest text that did not. */
  readableReply(which: "verified" | "unverified" = "verified"): string | undefined {
    const attempt = unverifiedAttempt(this.record);
    const digest = attempt?.outcome?.unverified_sha256;
    const stored =
      which === "verified" ? this.reply() : attempt && digest && this.read(replyFileName(attempt), digest).toString();
    return stored && withoutProtocolLines(stored, this.record.origin.nonce);
  }

  schemaText(): string | undefined {
    const digest = this.record.origin.schema_sha256;
    return digest && this.read(FILES.schema, digest).toString();
  }

  /** What is kept with the handoff, each with the artifact that describes it. */
  material(): (StoredMaterial & { artifact: Artifact; bytes(): Buffer })[] {
    const { material = [] } = this.record.origin;
    const artifacts = this.header().artifact_refs;
    return material.flatMap((stored, index) => {
      const artifact = artifacts.at(index - material.length);
      return artifact ? { ...stored, artifact, bytes: () => this.read(stored.file, artifact.digest ?? "") } : [];
    });
  }

  /** A file of this handoff, which must match its digest. */
  read(name: string, digest: string): Buffer {
    return this.#unlessPurged(() => readVouched(this.path(name), digest));
  }

  /** Throws unless the envelope, the payload and the reply are as the log says. */
  verify(): void {
    this.header();
    this.#payload();
    const { reply } = this.record;
    if (reply) this.read(reply.file, reply.sha256);
  }

  #payload(): Buffer {
    return this.read(FILES.payload, this.record.origin.payload_sha256);
  }

  #unlessPurged<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** A purge may delete the files under a reader, which is no damage. */
  #explain(error: unknown): unknown {
    return exists(this.path(FILES.tombstone))
      ? new Q2cError("NO_REPLY", `${this.id} has just been purged`, "q2c list")
      : error;
  }

  #fold(): void {
    for (const event of this.events.slice(this.#folded)) applyEvent(this.record, event);
    this.#folded = this.events.length;
  }
}

export function loadByKey(home: Home, key: string): Handoff | Tombstone | undefined {
  const directory = home.path("handoffs", key);
  if (!exists(directory)) return undefined;
  const path = `${directory}/${FILES.tombstone}`;
  try {
    if (!exists(path)) return new Handoff(home, key);
  } catch (error) {
    // A purge may have come between the look and the read.
    if (!exists(path)) throw error;
  }
  const tombstone = tombstoneSchema.safeParse(tryJson(readFileSync(path, "utf8")));
  if (!tombstone.success) throw damaged(path, "it is not a tombstone");
  return tombstone.data;
}

export function loadHandoff(home: Home, requestId: string): Handoff | Tombstone | undefined {
  return loadByKey(home, fileKey(requestId));
}

/** The fields that a handoff and its tombstone share. */
export function summaryOf(stored: Handoff | Tombstone): Omit<Tombstone, "purged"> {
  if (!(stored instanceof Handoff)) return stored;
  const { request_id, idempotency_key, fingerprint } = stored.record.origin;
  const { access, model, effort, allow, schema_sha256, material_sha256 } = stored.record.origin;
  const terms = { access, model, effort, allow, schema_sha256, material_sha256 };
  return { request_id, idempotency_key, fingerprint, state: stored.record.state, terms };
}

function readVouched(path: string, digest: string): Buffer {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw damaged(path, errnoOf(error) === "ENOENT" ? "it is missing" : messageOf(error));
  }
  if (sha256(bytes) !== digest) throw damaged(path, "it does not match the digest in the handoff's log");
  return bytes;
}

/** Finishes a purge, which may have been killed after it had placed the tombstone. */
export function clearBesideTombstone(home: Home, key: string): void {
  const directory = home.path("handoffs", key);
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (entry.isDirectory()) rmSync(`${directory}/${entry.name}`, { recursive: true, force: true });
    else if (entry.name !== FILES.tombstone) removeFile(`${directory}/${entry.name}`);
  }
}
