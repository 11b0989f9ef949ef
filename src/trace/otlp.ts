import type { Failure, TraceEvent } from "../handoff/events";
import type { HandoffRecord } from "../handoff/record";
import { sha256 } from "../protocol/ids";
import { attemptResult, type Span, spansOf } from "./spans";
import { commandText, denialText } from "./work-text";

const KIND = { internal: 1, client: 3 };
const STATUS = { unset: 0, ok: 1, error: 2 };

/** The handoff as an OTLP/JSON export request. A chain of handoffs shares its correlation id, and so one trace. */
export function toOtlp(record: HandoffRecord, events: readonly TraceEvent[], version: string, now: number): object {
  const { origin, state, failure } = record;
  const traceId = sha256(origin.correlation_id).slice(0, 32);
  const spans = spansOf(record, now);
  const rootId = spanId(origin.request_id);
  const root = {
    traceId,
    spanId: rootId,
    ...(origin.parent_request_id && { parentSpanId: spanId(origin.parent_request_id) }),
    name: "handoff",
    kind: KIND.internal,
    startTimeUnixNano: nanos(Date.parse(record.createdAt)),
    endTimeUnixNano: nanos(Math.max(spans.at(-1)?.endMs ?? 0, Date.parse(record.since))),
    attributes: attributes({
      "q2c.request_id": origin.request_id,
      "q2c.sender": origin.sender,
      "q2c.receiver": origin.receiver,
      "q2c.handoff_type": origin.handoff_type,
      "q2c.state": state,
      "error.type": failure?.failure_class,
    }),
    events: events.map(({ at, ev, leg, to_state }) => ({
      timeUnixNano: nanos(Date.parse(at)),
      name: ev,
      attributes: attributes({ "q2c.leg": leg, "q2c.to_state": to_state }),
    })),
    status: status(failure, state === "ACKED"),
  };
  const children = spans.map((span, index) => ({
    traceId,
    spanId: spanId(`${origin.request_id} ${index}`),
    parentSpanId: rootId,
    ...describe(record, span),
  }));
  const scopeSpans = [{ scope: { name: "q2c", version }, spans: [root, ...children] }];
  return { resourceSpans: [{ resource: { attributes: attributes({ "service.name": "q2c" }) }, scopeSpans }] };
}

function describe(record: HandoffRecord, { name, startMs, endMs, attempt }: Span): object {
  const outcome = attempt?.outcome;
  const work = outcome?.work;
  return {
    name,
    kind: attempt ? KIND.client : KIND.internal,
    startTimeUnixNano: nanos(startMs),
    endTimeUnixNano: nanos(endMs),
    attributes: attributes({
      "q2c.adapter": attempt?.launch.adapter,
      "q2c.reason_code": attempt?.failure?.reason_code,
      "process.exit.code": outcome?.exit_code ?? undefined,
      "gen_ai.operation.name": attempt && "invoke_agent",
      "gen_ai.provider.name": attempt?.launch.adapter,
      "gen_ai.usage.input_tokens": outcome?.usage?.input_tokens,
      "gen_ai.usage.cache_read.input_tokens": outcome?.usage?.cached_input_tokens,
      "q2c.work.cost_usd": work?.cost_usd,
      "q2c.work.commands": work?.commands.map(commandText),
      "q2c.work.files": work?.files,
      "q2c.work.denied": work?.denied.map(denialText),
      "q2c.work.resume": work?.resume,
      "gen_ai.usage.output_tokens": outcome?.usage?.output_tokens,
    }),
    status: status(attempt?.failure, attempt !== undefined && attemptResult(record, attempt) === "passed"),
  };
}

function status(failure: Partial<Failure> | undefined, finished: boolean): object {
  return failure ? { code: STATUS.error, message: failure.why } : { code: finished ? STATUS.ok : STATUS.unset };
}

type Value = string | number | readonly string[];

function attributes(values: Record<string, Value | undefined>): object[] {
  return Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : { key, value: anyValue(value) }));
}

function anyValue(value: Value): object {
  if (typeof value === "string") return { stringValue: value };
  if (typeof value !== "number") return { arrayValue: { values: value.map(anyValue) } };
  // 64-bit integers are decimal strings in OTLP/JSON.
  return Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value };
}

function spanId(name: string): string {
  return sha256(name).slice(0, 16);
}

function nanos(ms: number): string {
  return `${Math.round(ms)}000000`;
}
