import type { Call } from "../../api/call";
import { openDirectory } from "../../api/directory";
import type { Inspection, Shown } from "../../api/inspect";
import { printable } from "../../security/terminal";
import type { Invocation } from "../invocation";
import { headline, nextFor } from "./headline";
import { ago, color, fields, lines, safe, sections } from "./style";

const PREVIEW_LINES = 12;
const PREVIEW_CHARS = 1500;

export function inspectText(
  invocation: Invocation,
  call: Call,
  { result, snapshot, reply, unverified }: { result: Inspection } & Shown,
): string {
  const { envelope } = result.record;
  const unverifiedText = reply === undefined ? unverified() : undefined;
  const { origin } = snapshot.record;
  const { long } = openDirectory(call);
  return sections(
    headline(snapshot),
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
      ["Artifacts", result.artifact_verification.map(artifactLine).join("\n")],
    ]),
    origin.payload_secret_suspected
      ? `${color.bold("Payload")}\n  Not shown, as it may hold a secret; --format json has it.`
      : preview("Payload", envelope.payload, "--format json"),
    reply !== undefined && preview("Reply", reply, "--reply"),
    unverifiedText !== undefined && preview("Unverified reply", unverifiedText, "--reply --unverified"),
    nextFor(invocation, snapshot),
  );
}

function artifactLine({ ref: { ref }, state, note }: Inspection["artifact_verification"][number]): string {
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
