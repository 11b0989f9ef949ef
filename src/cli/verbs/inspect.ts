import type { Verification } from "../../artifacts/verify";
import { Handoff } from "../../ledger/handoff";
import { lookUp, notFound } from "../../ledger/lookup";
import type { Envelope } from "../../protocol/envelope";
import { Q2cError } from "../../protocol/errors";
import { withoutProtocolLines } from "../../protocol/lines";
import type { Invocation } from "../invocation";
import { openHome } from "../open-home";
import { recordView, traceView } from "../record-view";

export async function run(invocation: Invocation, flags: { reply?: boolean }, id: string): Promise<number> {
  const home = await openHome(invocation);
  const handoff = lookUp(home, id);
  if (!(handoff instanceof Handoff)) {
    const why = handoff ? `${handoff.request_id} ended ${handoff.state} and has been purged` : await notFound(home, id);
    if (flags.reply) throw new Q2cError("NO_REPLY", why, "q2c list");
    const result = {
      home: home.root,
      request_id: id.trim(),
      record: null,
      trace: null,
      artifact_verification: [],
      why,
      purged: handoff?.purged,
      state: handoff?.state,
    };
    await invocation.print(result, async () => (await import("../text/brief")).absentText(invocation, why));
    return 1;
  }
  const stored = handoff.reply();
  const reply = stored && withoutProtocolLines(stored, handoff.record.origin.nonce);
  if (flags.reply) {
    if (reply === undefined)
      throw new Q2cError(
        "NO_REPLY",
        `${handoff.id} is ${handoff.record.state} and has no reply that passed the gates`,
        `q2c trace ${handoff.id}`,
      );
    invocation.printReply(reply);
    return 0;
  }
  const envelope = handoff.envelope();
  const artifacts = await verify(handoff, envelope);
  const result = {
    home: home.root,
    request_id: handoff.id,
    liveness: handoff.liveness(),
    record: recordView(handoff, envelope),
    trace: traceView(handoff, envelope),
    artifact_verification: artifacts,
  };
  await invocation.print(result, async () =>
    (await import("../text/inspect")).inspectText(invocation, handoff, { envelope, reply, artifacts }),
  );
  return 0;
}

async function verify({ record }: Handoff, { artifact_refs, repo_ref }: Envelope): Promise<Verification[]> {
  if (artifact_refs.length === 0) return [];
  return (await import("../../artifacts/verify")).verifyArtifacts(artifact_refs, {
    repo: repo_ref,
    workspace: record.origin.workspace,
  });
}
