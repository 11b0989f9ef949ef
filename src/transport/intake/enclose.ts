import type { Adapter } from "../../adapters/contract";
import type { Material, Packed } from "../../artifacts/material";
import { isLocal } from "../../artifacts/verify";
import { FILES } from "../../ledger/handoff";
import { requestText } from "../../protocol/dispatch";
import type { Envelope } from "../../protocol/envelope";
import { Q2cError } from "../../protocol/errors";
import { fileKey } from "../../protocol/ids";
import type { Call } from "../context";
import { fitsAdapter } from "../message";
import type { Order } from "./order";

interface Enclosing {
  order: Order;
  adapter: Adapter;
  envelope: Envelope;
  material: readonly Material[];
}

/** Adds the material to the envelope's artifacts, and refuses what the receiver could not read. */
export async function enclose(
  call: Call,
  { order, adapter, envelope, material }: Enclosing,
): Promise<Packed | undefined> {
  const unreachable = (what: string): Q2cError =>
    new Q2cError(
      "ARTIFACT_UNREACHABLE",
      `${adapter.name} runs on another machine, and cannot read ${what} here; only pictures and 256 KiB of text travel, with --attach or --diff`,
    );
  const local = adapter.remote && envelope.artifact_refs.find(isLocal);
  if (local) throw unreachable(local.ref);
  const earlier = order.context?.length
    ? await (await import("./earlier")).earlierMaterial(call, order.context, material)
    : [];
  if (material.length + earlier.length === 0) return undefined;
  const { packMaterial, INLINE_BYTES } = await import("../../artifacts/material");
  const pieces = [...material, ...earlier].map((piece) => (adapter.remote ? { ...piece, byPath: false } : piece));
  const packed = packMaterial(pieces, FILES.material, INLINE_BYTES);
  const byPath = adapter.remote && packed.stored.find(({ form }) => form === "path");
  if (byPath) throw unreachable(byPath.title);
  const directory = call.home.path("handoffs", fileKey(envelope.request_id));
  envelope.artifact_refs.push(
    ...packed.artifacts.map((artifact) => ({ ...artifact, ref: `${directory}/${artifact.ref}` })),
  );
  return packed;
}

export function requireFit(adapter: Adapter, envelope: Envelope, nonce: string, schema: string | undefined): void {
  if (adapter.maxInputChars === undefined) return;
  if (
    fitsAdapter(
      adapter,
      requestText(envelope, nonce, { schema: schema === undefined ? undefined : { text: schema, enforced: false } }),
    )
  )
    return;
  const detail = `${adapter.name} takes at most ${adapter.maxInputChars} characters, with q2c's own lines; pass the text with --attach`;
  throw new Q2cError("PAYLOAD_TOO_LARGE", detail);
}
