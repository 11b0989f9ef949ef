import type { Verification } from "../../artifacts/verify";
import type { Handoff } from "../../ledger/handoff";
import type { Envelope } from "../../protocol/envelope";
import { printable } from "../../security/terminal";
import { sessionNames } from "../../sessions/names";
import type { Invocation } from "../invocation";
import { headline, nextFor } from "./headline";
import { ago, color, fields, lines, safe, sections } from "./style";

const PREVIEW_LINES = 12;
const PREVIEW_CHARS = 1500;

export function inspectText(
  invocation: Invocation,
  handoff: Handoff,
  content: { envelope: Envelope; reply?: string; artifacts: Verification[] },
): string {
  const { envelope, reply, artifacts } = content;
  const { origin } = handoff.record;
  const { long } = sessionNames(handoff.home);
  const unverified = handoff.unverifiedReply();
  return sections(
    headline(handoff),
    fields([
      ["From", safe(long(origin.sender))],
      ["To", safe(long(origin.receiver))],
      ["Type", safe(origin.handoff_type)],
      ["Created", `${envelope.created_at} (${ago(Date.parse(envelope.created_at))})`],
      ["Expires", envelope.expires_at],
      ["Key", origin.idempotency_key],
      ["Parent", origin.parent_request_id],
      ["Workspace", safe(origin.workspace)],
      ["Repo", safe(envelope.repo_ref)],
      ["Commit", envelope.commit_ref],
      ["Artifacts", artifacts.map(artifactLine).join("\n")],
      ["Unverified", unverified && safe(unverified)],
    ]),
    origin.payload_secret_suspected
      ? `${color.bold("Payload")}\n  Not shown, as it may hold a secret; --format json has it.`
      : preview("Payload", envelope.payload, "--format json"),
    reply !== undefined && preview("Reply", reply, "--reply"),
    nextFor(invocation, handoff),
  );
}

function artifactLine({ ref, state, note }: Verification): string {
  return state === "OK" ? `${color.green(state)} ${safe(ref)}` : `${color.red(state)} ${safe(ref)}: ${safe(note)}`;
}

function preview(title: string, text: string, flag: string): string {
  const whole = text.trimEnd();
  const shown = whole.slice(0, PREVIEW_CHARS).split("\n").slice(0, PREVIEW_LINES).join("\n");
  return lines(
    color.bold(title),
    printable(shown).replace(/^/gm, "  "),
    shown.length < whole.length && color.dim(`  … ${flag} has the rest`),
  );
}
