import * as z from "zod/mini";
import { mustLookUp } from "../ledger/lookup";
import type { Draft } from "../protocol/draft";
import { parseArtifactSpec, validateDraft } from "../protocol/draft";
import { ACCESS_LEVELS } from "../protocol/enums";
import { MAX_PAYLOAD_BYTES } from "../protocol/envelope";
import { usage } from "../protocol/errors";
import { optionalFlag, optionalText, text } from "../support/fields";
import { continueInBackground } from "../transport/background";
import type { Call, Context } from "../transport/context";
import { loadContext } from "../transport/context";
import { enqueue } from "../transport/intake/enqueue";
import { Preparer } from "../transport/intake/prepare";
import type { Piped } from "./input";
import { readText } from "./input";
import type { OptionsOf } from "./options";
import { callback, checkId, checkOptions, timeoutMsOf } from "./options";
import type { Report } from "./report";
import type { Taken, Wait, WaitControls } from "./wait";
import { reportWithoutWaiting, WAIT_CONTROLS, waitForReply } from "./wait";

const access = z.optional(z.enum(ACCESS_LEVELS));

/** The options that say how to wait. */
export const WAITING = { timeout: optionalText, detach: optionalFlag, wait: optionalFlag };

/** The options that a whole batch can share. */
export const RECEIVING = { model: optionalText, access };

const SEND = {
  to: text,
  from: optionalText,
  payload: optionalText,
  payloadFile: optionalText,
  type: optionalText,
  workspace: optionalText,
  repo: optionalText,
  commit: optionalText,
  artifact: z.optional(z.array(text)),
  idem: optionalText,
  requestId: optionalText,
  expires: optionalText,
  ...RECEIVING,
  ...WAITING,
};

/** The flags of `send`, in camel case. `wait: false` is `--no-wait`. */
export type SendOptions = OptionsOf<typeof SEND> & WaitControls & Piped;
export type JoinOptions = Omit<OptionsOf<typeof WAITING>, "wait"> & WaitControls;

export async function send(call: Call, options: SendOptions): Promise<Report> {
  checkOptions({ ...SEND, ...WAIT_CONTROLS, stdin: callback }, options);
  const context = await loadContext(call);
  const timeoutMs = timeoutMsOf(context, options.timeout);
  const preparer = new Preparer(context, { model: options.model, access: options.access, waits: waits(options) });
  const prepared = await preparer.prepare(await draftOf(context, options));
  options.signal?.throwIfAborted();
  return carryOn(context, await enqueue(context, prepared), { ...options, timeoutMs });
}

export async function joinHandoff(call: Call, id: string, options: JoinOptions = {}): Promise<Report> {
  checkOptions({ timeout: WAITING.timeout, detach: WAITING.detach, ...WAIT_CONTROLS }, options);
  const context = await loadContext(call);
  const timeoutMs = timeoutMsOf(context, options.timeout);
  const stored = await mustLookUp(context.home, checkId(id));
  return carryOn(context, { status: "joined", stored }, { ...options, timeoutMs });
}

export function waits({ wait = true, detach }: OptionsOf<typeof WAITING>): boolean {
  return wait && !detach;
}

async function carryOn(context: Context, taken: Taken, options: OptionsOf<typeof WAITING> & Wait): Promise<Report> {
  if (waits(options)) return waitForReply(context, taken, options);
  const { report, inFlight } = reportWithoutWaiting(context, taken);
  if (options.detach) await continueInBackground(context, inFlight);
  await options.deliver?.(report);
  return report;
}

async function draftOf(call: Call, options: SendOptions): Promise<Draft> {
  const { payloadFile } = options;
  if ((options.payload === undefined) === (payloadFile === undefined))
    throw usage("send needs either --payload TEXT or --payload-file FILE");
  const input = { flag: "--payload-file", maxBytes: MAX_PAYLOAD_BYTES, tooLarge: "PAYLOAD_TOO_LARGE" } as const;
  return validateDraft({
    receiver: options.to,
    sender: options.from,
    payload: payloadFile === undefined ? options.payload : await readText(call, payloadFile, input, options),
    handoff_type: options.type,
    workspace_ref: options.workspace,
    repo_ref: options.repo,
    commit_ref: options.commit,
    artifact_refs: options.artifact?.map(parseArtifactSpec),
    idempotency_key: options.idem,
    request_id: options.requestId,
    expires_at: options.expires,
  });
}
