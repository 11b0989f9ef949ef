import { isUtf8 } from "node:buffer";
import { filetypemime } from "magic-bytes.js";
import type { StoredMaterial } from "../handoff/events";
import type { ArtifactType } from "../protocol/enums";
import type { Artifact } from "../protocol/envelope";
import { MAX_MATERIAL_BYTES } from "../protocol/envelope";
import { Q2cError } from "../protocol/errors";
import { sha256 } from "../protocol/ids";
import { suspectsSecret } from "../security/redact";

/** Text up to this much in all goes in the message. */
export const INLINE_BYTES = 256 * 1024;
const MAX_ITEMS = 200;
/** The vendors refuse larger pictures, which therefore go by path. */
const MAX_IMAGE_BYTES = 20 * 1024 * 1024;
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** Something that is kept with a handoff and shown to its receiver. */
export interface Material {
  /** What it is, in words for the receiver. */
  title: string;
  name: string;
  bytes: Buffer;
  type?: ArtifactType;
  /** Never put it in the message. */
  byPath?: boolean;
}

export interface Packed {
  stored: StoredMaterial[];
  /** `ref` is relative to the handoff's directory. */
  artifacts: Artifact[];
  files: Record<string, Buffer>;
  secretSuspected: boolean;
}

/** Names, types and measures the material, and decides how each piece travels. */
export function packMaterial(material: readonly Material[], directory: string, inlineBytes: number): Packed {
  requireRoom(
    material.length,
    material.reduce((sum, { bytes }) => sum + bytes.length, 0),
  );
  const packed: Packed = { stored: [], artifacts: [], files: {}, secretSuspected: false };
  let room = inlineBytes;
  for (const [index, { title, name, bytes, type, byPath }] of material.entries()) {
    const isText = !bytes.includes(0);
    // Text can start with a picture's signature, but no picture is valid UTF-8.
    const image =
      isText && isUtf8(bytes)
        ? undefined
        : filetypemime(bytes.subarray(0, 64)).find((mime) => IMAGE_TYPES.includes(mime));
    const fits = isText && !image && !byPath && bytes.length <= room;
    if (fits) room -= bytes.length;
    const file = `${directory}/${index + 1}-${fileName(name, image)}`;
    packed.stored.push({
      file,
      title,
      form: fits ? "text" : image && bytes.length <= MAX_IMAGE_BYTES ? "image" : "path",
    });
    packed.artifacts.push({
      type: image
        ? "screenshot"
        : (type ?? (/^(?:diff --git |--- .*\n\+\+\+ )/m.test(bytes.toString("latin1", 0, 4096)) ? "diff" : "file")),
      ref: file,
      digest: sha256(bytes),
      size_bytes: bytes.length,
      media_type: image ?? (isText ? "text/plain" : "application/octet-stream"),
    });
    packed.files[file] = bytes;
    packed.secretSuspected ||= isText && suspectsSecret(bytes.toString("latin1"));
  }
  return packed;
}

export function requireRoom(items: number, bytes: number): void {
  if (items > MAX_ITEMS)
    throw new Q2cError("LIMIT_EXCEEDED", `a handoff takes at most ${MAX_ITEMS} pieces of material`);
  if (bytes > MAX_MATERIAL_BYTES)
    throw new Q2cError(
      "LIMIT_EXCEEDED",
      `the material is over ${MAX_MATERIAL_BYTES / 2 ** 20} MiB; pass a large file with --artifact`,
    );
}

/** Vendors read a comma in a path as a list, and know a picture by its ending. */
function fileName(name: string, image: string | undefined): string {
  const plain = name.replace(/[^\w.-]/g, "_").slice(-80);
  return image ? `${plain.replace(/\.\w+$/, "")}.${image.slice("image/".length)}` : plain;
}
