import { rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { cleanEvent, type Origin } from "../handoff/events";
import type { Envelope } from "../protocol/envelope";
import { Q2cError } from "../protocol/errors";
import { fileKey, sha256 } from "../protocol/ids";
import {
  exists,
  makeDirectory,
  moveDirectory,
  removeFile,
  syncDirectory,
  touchFile,
  writeDurably,
} from "../support/durable";
import { unless } from "../support/errno";
import { claimName, claimsIn } from "./claims";
import { FILES, type Handoff, loadHandoff, summaryOf, type Tombstone } from "./handoff";
import type { Home } from "./home";
import { sealLines } from "./journal";
import { claimKey, impliedRequestId, keyPath, readKeyFile } from "./keys";

const COPIED = [
  "request_id",
  "correlation_id",
  "idempotency_key",
  "sender",
  "receiver",
  "session_id",
  "handoff_type",
  "expires_at",
] as const;

export interface NewHandoff {
  envelope: Envelope;
  /** What the log needs beside the fields that it copies from the envelope. */
  origin: Omit<Origin, "payload_sha256" | "envelope_sha256" | (typeof COPIED)[number]>;
  /** Fields that the `created` event has beside, or in place of, its usual ones. */
  created?: object;
  /** The events after `created`. */
  events: readonly object[];
  /** Further files, by their paths within its directory. */
  files?: Readonly<Record<string, Uint8Array>>;
}

/**
 * Stages a whole handoff, takes its key, then moves it to the place of its request id.
 * False when another handoff has the key or the id.
 */
export async function publish(home: Home, handoff: NewHandoff, keyIsFresh: boolean): Promise<boolean> {
  const { request_id, idempotency_key } = handoff.envelope;
  const key = fileKey(request_id);
  const staged = claimName("handoff", [key, fileKey(idempotency_key)]);
  const needsKeyFile = !keyIsFresh || impliedRequestId(idempotency_key) !== request_id;
  try {
    const written = stage(home, staged, key, handoff);
    if (!needsKeyFile) await written;
    else if (
      !(await claimKey(
        home,
        { idempotency_key, request_id, staged },
        written.then(() => syncDirectory(home.path("staging"))),
      ))
    )
      return false;
    home.noteSideEffect();
    if (await moveIn(home, staged, key)) return true;
    if (needsKeyFile) removeFile(keyPath(home, idempotency_key));
    return false;
  } finally {
    if (exists(home.path("staging", staged)) && !holdsKey(home, staged)) discard(home, staged, key);
  }
}

/** The handoff that an idempotency key belongs to. One that its sender left half published is finished first. */
export async function findByKey(home: Home, idempotencyKey: string): Promise<Handoff | Tombstone | undefined> {
  const path = keyPath(home, idempotencyKey);
  const entry = readKeyFile(path);
  if (!entry) {
    const id = impliedRequestId(idempotencyKey);
    const stored = id === undefined ? undefined : loadHandoff(home, id);
    return stored && summaryOf(stored).idempotency_key === idempotencyKey ? stored : undefined;
  }
  const key = fileKey(entry.request_id);
  if (entry.staged && !exists(home.path("handoffs", key))) await moveIn(home, entry.staged, key);
  const stored = loadHandoff(home, entry.request_id);
  if (stored) return stored;
  throw new Q2cError(
    "RECORD_DAMAGED",
    `the key "${idempotencyKey}" belongs to ${entry.request_id}, whose directory is missing`,
    "q2c doctor",
  );
}

/** Finishes or removes what dead processes left in `staging`. */
export async function sweepStaging(home: Home): Promise<void> {
  for (const draft of claimsIn(home.path("staging"), "file")) if (draft.owner() === "gone") removeFile(draft.path);
  for (const { path, fields, owner } of claimsIn(home.path("staging"), "handoff")) {
    if (owner() !== "gone") continue;
    const [key = ""] = fields;
    const staged = basename(path);
    if (!holdsKey(home, staged) || !(await moveIn(home, staged, key))) discard(home, staged, key);
  }
}

export function isBeingPublished(home: Home, key: string): boolean {
  return claimsIn(home.path("staging"), "handoff").some(({ fields }) => fields[0] === key);
}

async function stage(
  home: Home,
  staged: string,
  key: string,
  { envelope, origin, created: given, events, files }: NewHandoff,
): Promise<void> {
  const directory = home.path("staging", staged);
  const header = `${JSON.stringify({ ...envelope, payload: "" })}\n`;
  const payload = Buffer.from(envelope.payload);
  const created = {
    at: envelope.created_at,
    request_id: envelope.request_id,
    leg: "request",
    ev: "created",
    to_state: "CREATED",
    message_type: "HANDOFF_REQUEST",
    ...given,
    origin: {
      ...Object.fromEntries(COPIED.map((field) => [field, envelope[field]])),
      ...origin,
      payload_sha256: sha256(payload),
      envelope_sha256: sha256(header),
    },
  };
  const log = sealLines([created, ...events].map(cleanEvent)).text;
  const contents = { ...files, [FILES.payload]: payload, [FILES.envelope]: header, [FILES.events]: log };
  const directories = new Set([directory, ...Object.keys(files ?? {}).map((name) => dirname(`${directory}/${name}`))]);
  for (const path of directories) makeDirectory(path);
  touchFile(home.path("open", key));
  // Every name exists before its directory is synced, however long its content waits for a descriptor.
  for (const name in contents) touchFile(`${directory}/${name}`);
  await Promise.all([
    ...Object.entries(contents).map(([name, data]) => writeDurably(`${directory}/${name}`, data, "r+")),
    ...[...directories, home.path("open")].map(syncDirectory),
  ]);
}

/** A staged directory that has gone was moved by someone who found it through its key. */
async function moveIn(home: Home, staged: string, key: string): Promise<boolean> {
  const moved =
    unless(["ENOENT"], () => moveDirectory(home.path("staging", staged), home.path("handoffs", key))) ?? true;
  await syncDirectory(home.path("handoffs"));
  return moved;
}

function holdsKey(home: Home, staged: string): boolean {
  return readKeyFile(home.path("keys", staged.slice(staged.lastIndexOf("~") + 1)))?.staged === staged;
}

function discard(home: Home, staged: string, key: string): void {
  // Rivals for one request id share its marker.
  const markerNeeded = (): boolean => isBeingPublished(home, key) || exists(home.path("handoffs", key));
  rmSync(home.path("staging", staged), { recursive: true, force: true });
  if (markerNeeded()) return;
  removeFile(home.path("open", key));
  if (markerNeeded()) touchFile(home.path("open", key));
}
