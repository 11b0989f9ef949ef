import { Handoff, type Tombstone } from "../../ledger/handoff";
import { type Draft, parseArtifactSpec, validateDraft } from "../../protocol/draft";
import type { Access } from "../../protocol/enums";
import { MAX_PAYLOAD_BYTES } from "../../protocol/envelope";
import type { Context } from "../../transport/context";
import { enqueue } from "../../transport/enqueue";
import { Preparer } from "../../transport/prepare";
import { attend, printReport, timeoutOf } from "../attend";
import { readText } from "../input";
import { Interrupt } from "../interrupt";
import { type Invocation, usage } from "../invocation";
import { openContext } from "../open-home";
import { exitCodeOf, reportOf, type SendStatus } from "../report";

export interface SendFlags {
  to?: string;
  from?: string;
  payload?: string;
  payloadFile?: string;
  type?: string;
  workspace?: string;
  repo?: string;
  commit?: string;
  artifact?: string[];
  idem?: string;
  requestId?: string;
  expires?: string;
  model?: string;
  access?: Access;
  reply?: boolean;
  timeout?: string;
  detach?: boolean;
  wait: boolean;
  join?: string;
  batch?: string;
  jobs?: number;
}

export async function run(invocation: Invocation, flags: SendFlags): Promise<number> {
  if (flags.jobs !== undefined && flags.batch === undefined) throw usage("--jobs goes with --batch");
  const context = await openContext(invocation);
  const timeoutMs = timeoutOf(context, flags.timeout);
  const waits = flags.wait && !flags.detach;
  const preparer = (): Preparer => new Preparer(context, { model: flags.model, access: flags.access, waits });
  if (flags.batch !== undefined) {
    return (await import("./send-batch")).sendBatch(invocation, context, preparer(), {
      file: flags.batch,
      jobs: flags.jobs,
      detach: flags.detach,
      waits,
      timeoutMs,
    });
  }
  const source = flags.join ?? (await preparer().prepare(draftOf(flags)));
  const interrupt = new Interrupt();
  const { status, stored } =
    typeof source === "string"
      ? {
          status: "joined" as const,
          stored: await (await import("../../ledger/lookup")).mustLookUp(context.home, source),
        }
      : await enqueue(context, source);
  if (waits) return attend(invocation, context, stored, { status, timeoutMs, interrupt, replyOnly: flags.reply });
  return leave(invocation, context, status, stored, flags.detach === true);
}

async function leave(
  invocation: Invocation,
  context: Context,
  status: SendStatus,
  stored: Handoff | Tombstone,
  detach: boolean,
): Promise<number> {
  const report = reportOf(context, status, stored);
  if (detach && stored instanceof Handoff && report.pump.status === "in_flight") {
    await (await import("../../transport/background")).continueInBackground(context.home, [stored]);
  }
  await printReport(invocation, report);
  return exitCodeOf(report, false);
}

function draftOf(flags: SendFlags): Draft {
  if (flags.to === undefined) throw usage("send needs --to with a session or adapter (or --join, or --batch)");
  const payload =
    flags.payloadFile === undefined
      ? flags.payload
      : readText("--payload-file", flags.payloadFile, { bytes: MAX_PAYLOAD_BYTES, code: "PAYLOAD_TOO_LARGE" });
  if (payload === undefined) throw usage("send needs --payload TEXT or --payload-file FILE");
  return validateDraft({
    receiver: flags.to,
    sender: flags.from,
    payload,
    handoff_type: flags.type,
    workspace_ref: flags.workspace,
    repo_ref: flags.repo,
    commit_ref: flags.commit,
    artifact_refs: flags.artifact?.map(parseArtifactSpec),
    idempotency_key: flags.idem,
    request_id: flags.requestId,
    expires_at: flags.expires,
  });
}
