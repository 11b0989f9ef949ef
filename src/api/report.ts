import { unverifiedReplyFile } from "../handoff/attempt-files";
import type { Failure } from "../handoff/events";
import { Handoff } from "../ledger/handoff";
import type { Access, State } from "../protocol/enums";
import { mustLoadSession } from "../sessions/store";
import type { Context } from "../transport/context";
import type { Stop } from "../transport/drive";
import { readableReply } from "./snapshot";
import type { Taken } from "./wait";

export type SendStatus = "created" | "duplicate_suppressed" | "joined";

type PumpStatus = "acked" | "in_flight" | "delivery_failed" | "expired" | "cancelled" | "live_not_authorized";

/** The result of `send` and `retry-delivery`. A reply is verified and delivered when `state` is `ACKED`. */
export interface Report extends Partial<Failure> {
  status: SendStatus;
  request_id: string;
  state: State;
  pump: { status: PumpStatus; state: State } & Partial<Failure>;
  reply?: string;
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
export function reportOf(context: Context, { status, stored, note }: Taken, stop?: Stop): Report {
  if (!(stored instanceof Handoff)) {
    const { request_id, state } = stored;
    return { status, request_id, state, pump: { status: PUMP_STATUS[state] ?? "in_flight", state }, purged: true };
  }
  const { record } = stored;
  const { origin, state } = record;
  const failure = PUMP_STATUS[state] ? record.failure : interruption(stop);
  return {
    status,
    request_id: stored.id,
    state,
    pump: {
      status: PUMP_STATUS[state] ?? (stop?.at === "live" ? "live_not_authorized" : "in_flight"),
      state,
      ...failure,
    },
    ...failure,
    reply: stop && readableReply(stored),
    unverified_reply: unverifiedReplyFile(stored.directory, record),
    receiver: origin.receiver,
    sender: origin.sender,
    access: record.attempts.findLast(({ leg }) => leg === "request")?.launch.access ?? plannedAccess(context, stored),
    ack_by: origin.ack_by,
    parent_request_id: origin.parent_request_id,
    ...(origin.payload_secret_suspected && {
      payload_secret_suspected: true,
      warning: "the payload looks as if it holds a secret; it is stored and delivered unchanged",
    }),
    note,
  };
}

/** The report of a handoff that awaits its caller, as it stands once the caller has it. */
export function acknowledged(report: Report): Report {
  return { ...report, state: "ACKED", pump: { status: "acked", state: "ACKED" } };
}

function interruption(stop: Stop | undefined): Partial<Failure> | undefined {
  if (stop?.at === "live")
    return {
      reason_code: "LIVE_NOT_AUTHORIZED",
      why: "the next launch costs money and needs Q2C_LIVE=1, so nothing was changed",
    };
  return stop?.waiting && { why: `still waiting for ${stop.waiting.for}` };
}

function plannedAccess({ home, adapters }: Context, { record }: Handoff): Access | undefined {
  const session = mustLoadSession(home, record.origin.receiver);
  const adapter = adapters.find(session.profile.adapter);
  return adapter && session.access(adapter, record.origin.access);
}
