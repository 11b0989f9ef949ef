import { unverifiedReplyFile } from "../handoff/attempt-files";
import type { Origin } from "../handoff/events";
import type { Attempt } from "../handoff/record";
import { activityOf, deliveryOf, lastRequest, providerSessionOf } from "../handoff/record";
import type { Liveness } from "../handoff/turn";
import type { Access, FailureClass, Leg, State } from "../protocol/enums";
import type { Envelope } from "../protocol/envelope";
import type { Snapshot } from "./snapshot";

/** `inspect`'s `record`. */
export interface RecordView {
  request_id: string;
  state: State;
  protocol_version: string;
  created_at: string;
  idempotency_key: string;
  correlation_id: string;
  parent_request_id?: string;
  envelope: Envelope;
  nonce: string;
  /** The digest of the text last sent to the receiver; "" before any. */
  request_sha256: string;
  /** How many retries a person has asked for. */
  retry_of: number;
  /** What the agent was last recorded as doing, while its turn is open. */
  activity?: string;
  workspace: string;
  ack_by: Origin["ack_by"];
  delivery: Record<Leg, { attempts: number; max: number }>;
  handles: { receiver?: Handle; sender?: Handle };
  /** Empty until a reply is on record. */
  result: Partial<{ sha256: string; file: string; bytes: number; responded_at: string; acked_at: string }>;
  result_body_only_protocol: boolean;
  unverified_reply?: string;
  history: { at: string; state: State; note: string }[];
  payload_secret_suspected: boolean;
  failure_class: FailureClass | "";
  reason_code: string;
  reason: string;
  liveness?: Liveness;
}

interface Handle {
  role: "receiver" | "sender";
  adapter: string;
  provider_session_id: string;
  workspace_ref: string;
  access: Access;
  pid: number | null;
}

export function recordView({ record, events, directory, liveness }: Snapshot, envelope: Envelope): RecordView {
  const { origin, reply, failure } = record;
  const ofLeg = (leg: Leg): Attempt[] => record.attempts.filter((attempt) => attempt.leg === leg);
  return {
    request_id: origin.request_id,
    state: record.state,
    protocol_version: envelope.protocol_version,
    created_at: envelope.created_at,
    idempotency_key: origin.idempotency_key,
    correlation_id: origin.correlation_id,
    parent_request_id: origin.parent_request_id,
    envelope,
    nonce: origin.nonce,
    request_sha256: lastRequest(record)?.launch.sent_sha256 ?? "",
    retry_of: record.manualRetries,
    activity: activityOf(record),
    workspace: origin.workspace,
    ack_by: origin.ack_by,
    delivery: { request: deliveryOf(record, "request"), result: deliveryOf(record, "result") },
    handles: {
      receiver: handleOf("receiver", ofLeg("request").at(-1)),
      sender: handleOf("sender", ofLeg("result").at(-1)),
    },
    result: reply
      ? {
          sha256: reply.sha256,
          file: `${directory}/${reply.file}`,
          bytes: reply.bytes,
          responded_at: reply.at,
          acked_at: record.state === "ACKED" ? record.since : "",
        }
      : {},
    result_body_only_protocol: reply?.only_protocol ?? false,
    unverified_reply: unverifiedReplyFile(directory, record),
    history: events.flatMap(({ at, to_state, why, note }) =>
      to_state ? { at, state: to_state, note: why ?? note ?? "" } : [],
    ),
    payload_secret_suspected: origin.payload_secret_suspected,
    failure_class: failure?.failure_class ?? "",
    reason_code: failure?.reason_code ?? "",
    reason: failure?.why ?? "",
    liveness,
  };
}

function handleOf(role: Handle["role"], attempt: Attempt | undefined): Handle | undefined {
  if (!attempt) return undefined;
  const { adapter, workspace, access } = attempt.launch;
  const pid = attempt.outcome?.pid ?? null;
  return { role, adapter, provider_session_id: providerSessionOf(attempt), workspace_ref: workspace, access, pid };
}
