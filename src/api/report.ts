import { unverifiedReplyFile } from "../handoff/attempt-files";
import type { Failure, Work } from "../handoff/events";
import { quoting } from "../handoff/parking";
import { deliveryOf, lastRequest } from "../handoff/record";
import { Handoff } from "../ledger/handoff";
import type { Access, State } from "../protocol/enums";
import { loadSession } from "../sessions/store";
import { tryJson } from "../support/schema";
import type { Context } from "../transport/context";
import type { Stop } from "../transport/drive";

import type { Taken } from "./wait";

export type SendStatus = "created" | "duplicate_suppressed" | "joined";

type PumpStatus = "acked" | "in_flight" | "delivery_failed" | "expired" | "cancelled" | "live_not_authorized";

/** The result of `send` and `retry-delivery`. A reply is verified and delivered when `state` is `ACKED`. */
export interface Report extends Partial<Failure> {
  status: SendStatus;
  request_id: string;
  state: State;
  pump: { status: PumpStatus; state: State; attempts?: number; max?: number } & Partial<Failure>;
  reply?: string;
  /** The reply's value, where a schema was given. */
  data?: unknown;
  /** The tool calls that the receiver was refused. */
  denied?: Work["denied"];
  workspace?: string;
  unverified_reply?: string;
  receiver?: string;
  sender?: string;
  access?: Access;
  ack_by?: "agent" | "caller";
  parent_request_id?: string;
  payload_secret_suspected?: true;
  warning?: string;
  note?: string;
  purged?: true;
}

const PUMP_STATUS: Partial<Record<State, PumpStatus>> = {
  ACKED: "acked",
  DELIVERY_FAILED: "delivery_failed",
  EXPIRED: "expired",
  CANCELLED: "cancelled",
};

/** `stop` is how the wait ended. A call that did not wait has none, and so neither shows nor acknowledges a reply. */
export function reportOf(context: Context, { status, stored, note, warnings = [] }: Taken, stop?: Stop): Report {
  if (!(stored instanceof Handoff)) {
    const { request_id, state } = stored;
    return { status, request_id, state, pump: { status: PUMP_STATUS[state] ?? "in_flight", state }, purged: true };
  }
  const { record } = stored;
  const { origin, state } = record;
  const failure = PUMP_STATUS[state] ? record.failure : interruption(stop);
  const reply = stop && stored.readableReply();
  const attempt = lastRequest(record);
  const denied = attempt?.outcome?.work?.denied ?? [];
  const remarks = [
    origin.payload_secret_suspected &&
      "the payload or its material looks as if it holds a secret; it is stored and delivered unchanged",
    ...warnings,
    denied.length > 0 &&
      `the receiver was refused ${denied.length === 1 ? "a tool call" : `${denied.length} tool calls`}, so its answer may lack something`,
    reply?.trim() === "" && "the reply is empty",
  ];
  return {
    status,
    request_id: stored.id,
    state,
    pump: {
      status: PUMP_STATUS[state] ?? (stop?.at === "live" ? "live_not_authorized" : "in_flight"),
      state,
      ...deliveryOf(record, record.leg === "result" && origin.ack_by === "agent" ? "result" : "request"),
      ...failure,
    },
    ...failure,
    reply,
    data: origin.schema_sha256 && reply ? tryJson(reply) : undefined,
    denied: denied.length > 0 ? denied : undefined,
    unverified_reply: unverifiedReplyFile(stored.directory, record),
    receiver: origin.receiver,
    sender: origin.sender,
    workspace: attempt?.launch.workspace ?? origin.workspace,
    access: attempt?.launch.access ?? plannedAccess(context, stored),
    ack_by: origin.ack_by,
    parent_request_id: origin.parent_request_id,
    payload_secret_suspected: origin.payload_secret_suspected || undefined,
    warning: remarks.filter(Boolean).join("; ") || undefined,
    note,
  };
}

/** The report of a handoff that awaits its caller, as it stands once the caller has it. */
export function acknowledged(report: Report): Report {
  return { ...report, state: "ACKED", pump: { ...report.pump, status: "acked", state: "ACKED" } };
}

function interruption(stop: Stop | undefined): Partial<Failure> | undefined {
  if (stop?.at === "live")
    return {
      reason_code: "LIVE_NOT_AUTHORIZED",
      why: "the next launch costs money and needs Q2C_LIVE=1, so nothing was changed",
    };
  if (stop?.at === "held") return { why: "the batch was interrupted before its turn, so it stays queued" };
  return stop?.waiting && { why: quoting(`still waiting for ${stop.waiting.for}`, stop.waiting.activity ?? "") };
}

function plannedAccess({ home, adapters }: Context, { record }: Handoff): Access | undefined {
  const session = loadSession(home, record.origin.receiver);
  const adapter = session && adapters.find(session.profile.adapter);
  return adapter && session.access(adapter, record.origin.access);
}
