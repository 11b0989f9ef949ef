import type { Handoff } from "../ledger/handoff";
import type { Leg } from "../protocol/enums";
import type { Envelope } from "../protocol/envelope";
import { nineAnswers, retryIsSafe } from "../trace/answers";
import type { Attempt } from "../trace/record";

/** `inspect`'s `record`. */
export function recordView(handoff: Handoff, envelope: Envelope): object {
  const { record, events } = handoff;
  const { origin, reply, failure } = record;
  const ofLeg = (leg: Leg): Attempt[] => record.attempts.filter((attempt) => attempt.leg === leg);
  const delivery = (leg: Leg): object => ({
    attempts:
      (origin.imported_attempts?.[leg] ?? 0) + ofLeg(leg).filter(({ outcome }) => outcome?.charged !== false).length,
    max: origin.attempts_max,
  });
  return {
    request_id: handoff.id,
    state: record.state,
    protocol_version: envelope.protocol_version,
    created_at: envelope.created_at,
    idempotency_key: origin.idempotency_key,
    correlation_id: origin.correlation_id,
    parent_request_id: origin.parent_request_id,
    envelope,
    nonce: origin.nonce,
    workspace: origin.workspace,
    ack_by: origin.ack_by,
    delivery: { request: delivery("request"), result: delivery("result") },
    handles: {
      receiver: handleOf("receiver", ofLeg("request").at(-1)),
      sender: handleOf("sender", ofLeg("result").at(-1)),
    },
    result: reply
      ? {
          sha256: reply.sha256,
          file: handoff.path(reply.file),
          bytes: reply.bytes,
          responded_at: reply.at,
          acked_at: record.state === "ACKED" ? record.since : "",
        }
      : {},
    result_body_only_protocol: reply?.only_protocol ?? false,
    unverified_reply: handoff.unverifiedReply(),
    history: events
      .filter(({ to_state }) => to_state)
      .map(({ at, to_state, why, note }) => ({ at, state: to_state, note: why ?? note ?? "" })),
    payload_secret_suspected: origin.payload_secret_suspected,
    failure_class: failure?.failure_class ?? "",
    reason_code: failure?.reason_code ?? "",
    reason: failure?.why ?? "",
    liveness: handoff.liveness(),
  };
}

/** `trace`'s output, and `inspect`'s `trace`. */
export function traceView(handoff: Handoff, header: Envelope): object {
  const { record, events } = handoff;
  const { origin } = record;
  return {
    request_id: handoff.id,
    ...nineAnswers(record, events, header.artifact_refs),
    state_now: record.state,
    ...record.failure,
    retry_is_safe: record.state === "DELIVERY_FAILED" ? retryIsSafe(record) : undefined,
    liveness: handoff.liveness(),
    ack_by: record.state === "ACKED" ? origin.ack_by : undefined,
    parent_request_id: origin.parent_request_id,
    child_request_ids: childrenOf(handoff),
    attempts: record.attempts.map((attempt) => attemptView(handoff, attempt)),
    _timeline: events.map(({ at, ev, to_state, leg, inferred, collapsed_delivery_start, ack_by, delivered }) => ({
      at,
      ev,
      to_state: to_state ?? null,
      leg,
      inferred,
      collapsed_delivery_start,
      ack_by,
      delivered,
    })),
  };
}

export function childrenOf({ events }: Handoff): string[] {
  return events.flatMap((event) => event.child_request_id ?? []);
}

function attemptView(handoff: Handoff, attempt: Attempt): object {
  const { leg, number, at, launch, outcome, failure } = attempt;
  const { base } = handoff.turn(attempt);
  const files = { sent: `${base}.stdin`, stdout: `${base}.stdout`, stderr: `${base}.stderr` };
  return {
    leg,
    attempt: number,
    at,
    adapter: launch.adapter,
    access: launch.access,
    ...outcome,
    provider_session_id: providerSessionOf(attempt),
    ...failure,
    files,
  };
}

function handleOf(role: string, attempt: Attempt | undefined): object | undefined {
  if (!attempt) return undefined;
  const { adapter, workspace, access } = attempt.launch;
  return {
    role,
    adapter,
    provider_session_id: providerSessionOf(attempt),
    workspace_ref: workspace,
    access,
    pid: attempt.outcome?.pid ?? null,
  };
}

export function providerSessionOf({ launch, outcome }: Attempt): string {
  return launch.provider_session_id || outcome?.provider_session_id || "";
}
