import { readFileSync, writeFileSync } from "node:fs";
import { extname } from "node:path";
import type { Adapter, TurnInput } from "../adapters/contract";
import { projectInstructions } from "../artifacts/instructions";
import { isLocal } from "../artifacts/verify";
import type { Launch, ReplyRef } from "../handoff/events";
import type { Handoff } from "../ledger/handoff";
import { FILES } from "../ledger/handoff";
import {
  framed,
  replyByReference,
  requestInstruction,
  requestText,
  resultInstruction,
  resultText,
} from "../protocol/dispatch";
import type { Artifact } from "../protocol/envelope";
import { MAX_MATERIAL_BYTES } from "../protocol/envelope";
import { FILE_MODE, makeDirectory } from "../support/durable";
import { unless } from "../support/errno";

const MAX_COPY_BYTES = 20 * 1024 * 1024;

/** All that one launch gives its agent. */
export interface Dispatch {
  text: string;
  input: Omit<TurnInput, "run">;
}

export function fitsAdapter(adapter: Adapter, text: string): boolean {
  const max = adapter.maxInputChars;
  if (max === undefined || text.length <= max) return true;
  return text.length <= 2 * max && text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0) <= max;
}

export function dispatchOf(handoff: Handoff, adapter: Adapter, launch: Pick<Launch, "access" | "workspace">): Dispatch {
  return handoff.record.reply
    ? resultDispatch(handoff, adapter, handoff.record.reply)
    : requestDispatch(handoff, adapter, launch);
}

function requestDispatch(handoff: Handoff, adapter: Adapter, launch: Pick<Launch, "access" | "workspace">): Dispatch {
  const { nonce } = handoff.record.origin;
  const envelope = handoff.envelope();
  const material = handoff.material();
  const local = envelope.artifact_refs.filter(isLocal);
  const pointedAt = local.slice(0, local.length - material.length);
  const copies = adapter.needsCopies ? copyArtifacts(handoff, pointedAt) : [];
  const schemaText = handoff.schemaText();
  const native = schemaText === undefined ? undefined : adapter.nativeSchema?.(JSON.parse(schemaText));
  const schema = schemaText === undefined ? undefined : { text: schemaText, enforced: native !== undefined };
  const instructions = projectInstructions(launch.workspace, adapter.skippedInstructions?.(launch) ?? []);
  const compose = (inline: boolean): string =>
    requestText(envelope, nonce, {
      schema,
      blocks: [
        ...material.map(({ title, form, artifact, bytes }) => {
          if (form === "text" && inline) return framed(`Material, ${title},`, bytes().toString());
          return `[q2c] Material, ${title}, ${form === "image" ? "is attached as a picture, and " : ""}can be read from: ${artifact.ref}`;
        }),
        ...copies.map(({ ref, copy }) => `[q2c] If you cannot open ${ref}, read its copy: ${copy}`),
        ...instructions.map(({ path, text }) =>
          inline
            ? framed(`The project's guidance for agents, from ${path},`, text)
            : `[q2c] The project's guidance for agents is in ${path}`,
        ),
      ],
    });
  const whole = compose(true);
  return {
    text: fitsAdapter(adapter, whole) ? whole : compose(false),
    input: {
      schema: native,
      images: material.flatMap(({ form, artifact }) =>
        form === "image" ? { path: artifact.ref, mediaType: artifact.media_type ?? "" } : [],
      ),
      readable: [
        ...pointedAt.map(({ ref }) => ref),
        ...(material.length + copies.length > 0 ? [handoff.path(FILES.material)] : []),
      ],
      reminder: `[q2c] You are answering handoff ${handoff.id}.\n${requestInstruction(nonce, schema)}`,
    },
  };
}

function resultDispatch(handoff: Handoff, adapter: Adapter, reply: ReplyRef): Dispatch {
  const { nonce } = handoff.record.origin;
  const header = handoff.header();
  // With its bind line, a mere echo of the reply would pass for an acknowledgement.
  const whole = resultText(header, nonce, handoff.readableReply() ?? "");
  const fits = fitsAdapter(adapter, whole);
  const path = handoff.path(reply.file);
  return {
    text: fits ? whole : resultText(header, nonce, replyByReference(path, reply.sha256)),
    input: { images: [], readable: fits ? [] : [path], reminder: resultInstruction(nonce) },
  };
}

function copyArtifacts(handoff: Handoff, artifacts: readonly Artifact[]): { ref: string; copy: string }[] {
  let room = MAX_MATERIAL_BYTES;
  return artifacts.flatMap(({ type, ref, size_bytes = 0 }, index) => {
    if (type === "evidence_package" || size_bytes > Math.min(room, MAX_COPY_BYTES)) return [];
    room -= size_bytes;
    makeDirectory(handoff.path(FILES.material));
    const copy = handoff.path(`${FILES.material}/copy-${index + 1}${extname(ref).replace(/[^\w.]/g, "")}`);
    const bytes = unless(["ENOENT", "EACCES", "EISDIR"], () => readFileSync(ref));
    if (bytes) writeFileSync(copy, bytes, { mode: FILE_MODE });
    return bytes ? { ref, copy } : [];
  });
}
