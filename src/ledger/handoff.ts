import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { attemptFiles } from "../handoff/attempt-files";
import { cleanEvent, eventSchema, type NewEvent, type TraceEvent } from "../handoff/events";
import { type Attempt, applyEvent, type HandoffRecord, stampEvents, startRecord } from "../handoff/record";
import type { TurnRef } from "../process/status";
import { STATES } from "../protocol/enums";
import { type Envelope, envelopeSchema } from "../protocol/envelope";
import { damaged } from "../protocol/errors";
import { fileKey, sha256 } from "../protocol/ids";
import { isoTime } from "../protocol/time";
import { exists } from "../support/durable";
import { errnoOf, messageOf } from "../support/errno";
import { tryJson } from "../support/schema";
import type { Home } from "./home";
import { Journal } from "./journal";

export const FILES = {
  events: "events.jsonl",
  payload: "payload.txt",
  envelope: "envelope.json",
  tombstone: "purged.json",
} as const;

const tombstoneSchema = z.lazy(() =>
  z.object({
    purged: z.literal(true),
    request_id: z.string(),
    idempotency_key: z.string(),
    fingerprint: z.string(),
    state: z.enum(STATES),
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
    };
  }

  refresh(): void {
    this.#journal.refresh();
    this.#fold();
  }

  /** Applies only to the record as it was last read. False when another process wrote first. */
  async append(bodies: readonly NewEvent[]): Promise<boolean> {
    try {
      const events = stampEvents(this.record, bodies, isoTime(Date.now())).map(cleanEvent);
      return await this.#journal.append(events, () => this.home.noteSideEffect());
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
    const path = this.path(FILES.envelope);
    const envelope = envelopeSchema.safeParse(
      tryJson(readVouched(path, this.record.origin.envelope_sha256).toString()),
    );
    if (!envelope.success) throw damaged(path, "it is not an envelope");
    this.#header = envelope.data;
    return envelope.data;
  }

  envelope(): Envelope {
    return { ...this.header(), payload: this.#payload().toString() };
  }

  reply(): string | undefined {
    const { reply } = this.record;
    return reply && readVouched(this.path(reply.file), reply.sha256).toString();
  }

  /** Throws unless the envelope, the payload and the reply are as the log says. */
  verify(): void {
    this.header();
    this.#payload();
    const { reply } = this.record;
    if (reply) readVouched(this.path(reply.file), reply.sha256);
  }

  #payload(): Buffer {
    return readVouched(this.path(FILES.payload), this.record.origin.payload_sha256);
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
  if (!exists(path)) return new Handoff(home, key);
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
  return { request_id, idempotency_key, fingerprint, state: stored.record.state };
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
