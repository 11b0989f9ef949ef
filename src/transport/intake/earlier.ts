import { basename } from "node:path";
import type { Material } from "../../artifacts/material";
import { requireRoom } from "../../artifacts/material";
import { Handoff } from "../../ledger/handoff";
import { lookUp, notFound } from "../../ledger/lookup";
import { Q2cError } from "../../protocol/errors";
import { sha256 } from "../../protocol/ids";
import type { Names } from "../../sessions/names";
import { sessionNames } from "../../sessions/names";
import { handoffsOf } from "../../sessions/place";
import { findSession } from "../../sessions/store";
import type { Call } from "../context";

/** `--context`: the questions and replies of a handoff or a session, and the material that those questions came with. */
export async function earlierMaterial(
  call: Call,
  addresses: readonly string[],
  present: readonly Material[],
): Promise<Material[]> {
  const seen = new Set(present.map(({ bytes }) => sha256(bytes)));
  const names = sessionNames(call.home);
  const transcripts: Material[] = [];
  const carried: Material[] = [];
  for (const address of addresses) {
    const handoffs = await handoffsNamed(call, address);
    const text = handoffs.map((handoff) => exchangeOf(handoff, names)).join("\n");
    transcripts.push({
      title: `the earlier conversation ${JSON.stringify(address)}`,
      name: "context.md",
      type: "log",
      bytes: Buffer.from(text),
    });
    for (const handoff of handoffs) {
      for (const { title, file, form, artifact, bytes } of handoff.material()) {
        if (seen.has(artifact.digest ?? "")) continue;
        seen.add(artifact.digest ?? "");
        const name = basename(file).replace(/^\d+-/, "");
        carried.push({
          title: `${title} (from ${handoff.id})`,
          name,
          type: artifact.type,
          bytes: bytes(),
          byPath: form === "path",
        });
        requireRoom(
          carried.length,
          carried.reduce((sum, piece) => sum + piece.bytes.length, 0),
        );
      }
    }
  }
  return [...transcripts, ...carried];
}

async function handoffsNamed({ home, cwd }: Call, address: string): Promise<Handoff[]> {
  const session = findSession(home, address, cwd);
  const stored = session ? undefined : lookUp(home, address);
  const handoffs = session ? [...handoffsOf(home, session)] : stored instanceof Handoff ? [stored] : [];
  if (handoffs.length > 0) return handoffs;
  const cause = session
    ? "that session has no handoffs"
    : stored
      ? "it has been purged"
      : await notFound(home, address);
  throw new Q2cError("NO_SUCH_REQUEST", `--context ${address}: ${cause}`, "q2c list");
}

function exchangeOf(handoff: Handoff, { short }: Names): string {
  const { origin, state } = handoff.record;
  const verified = handoff.readableReply();
  const heading =
    verified === undefined ? `No verified reply: the handoff is ${state}` : `Reply from ${short(origin.receiver)}`;
  const reply = verified ?? handoff.readableReply("unverified") ?? "";
  return `## Question from ${short(origin.sender)} (${handoff.id})\n\n${handoff.envelope().payload}\n\n## ${heading}\n\n${reply}\n`;
}
