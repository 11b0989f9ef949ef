import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { Q2cError } from "../protocol/errors";
import { fileKey } from "../protocol/ids";
import { linkExclusively, removeFile, syncDirectory, writeDurably } from "../support/durable";
import { unless } from "../support/errno";
import { tryJson } from "../support/schema";
import { claimName } from "./claims";
import type { Home } from "./home";

const keySchema = z.lazy(() =>
  z.object({
    idempotency_key: z.string(),
    request_id: z.string(),
    staged: z.string().check(z.regex(/^[^/]*$/)),
  }),
);
/** `staged` names the handoff's directory in `staging`, for whoever finds it half published. */
export type KeyEntry = z.infer<typeof keySchema>;

/** A generated key shares its digits with the generated request id, so it needs no file to be found. */
export function impliedRequestId(idempotencyKey: string): string | undefined {
  return /^idem-[0-9a-f]{16}$/.test(idempotencyKey) ? idempotencyKey.replace("idem", "req") : undefined;
}

export function keyPath(home: Home, idempotencyKey: string): string {
  return home.path("keys", fileKey(idempotencyKey));
}

export function readKeyFile(path: string): KeyEntry | undefined {
  const text = unless(["ENOENT"], () => readFileSync(path, "utf8"));
  if (text === undefined) return undefined;
  const entry = keySchema.safeParse(tryJson(text)).data;
  if (entry && path.endsWith(fileKey(entry.idempotency_key))) return entry;
  throw new Q2cError("INDEX_DAMAGED", `${path} is damaged: it is not an idempotency key`, "q2c recover --rebuild");
}

/** Takes the key, unless it is taken. What it points at must be durable by the time `ready` resolves. */
export async function claimKey(home: Home, entry: KeyEntry, ready?: Promise<unknown>): Promise<boolean> {
  const draft = home.path("staging", claimName("file", []));
  try {
    await Promise.all([writeDurably(draft, `${JSON.stringify(entry)}\n`), ready]);
    const claimed = linkExclusively(draft, keyPath(home, entry.idempotency_key));
    if (claimed) await syncDirectory(home.path("keys"));
    return claimed;
  } finally {
    removeFile(draft);
  }
}
