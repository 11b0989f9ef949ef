import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Report } from "../api/report";
import type { Q2cError } from "../protocol/errors";
import { fitsResult, pageOf } from "./paging";

/** Some hosts show their model only the text, and others only the structure, so both hold everything. */
export function resultOf(value: object, isError = false): CallToolResult {
  const text = JSON.stringify(value);
  return { content: [{ type: "text", text }], structuredContent: JSON.parse(text), isError };
}

export function errorResult({ code, message, next }: Q2cError): CallToolResult {
  return resultOf({ status: "rejected", code, detail: message, next }, true);
}

/** A report with one page of its reply, and what to call next. */
export function reportResult({ reply, data, pump, denied, ...report }: Report, offset: number): CallToolResult {
  const { request_id, state } = report;
  const call = (more: object = {}): string => `call join with ${JSON.stringify({ id: request_id, ...more })}`;
  const isUnderWay = pump.status === "in_flight";
  const standing = {
    ...report,
    denied: denied?.slice(0, 5),
    next: isUnderWay && reply === undefined ? `The turn carries on. Do not send it again: ${call()}` : undefined,
  };
  const isError = (state !== "ACKED" && !isUnderWay) || report.purged === true;
  if (reply === undefined) return resultOf(standing, isError);
  const { text, next } = pageOf(reply, offset, standing);
  const paged =
    next === undefined
      ? { ...standing, reply: text }
      : {
          ...standing,
          reply_chars: reply.length,
          next_offset: next,
          next: `For the rest of the reply, ${call({ offset: next })}`,
          reply: text,
        };
  const whole = { ...paged, data };
  const result = resultOf(offset === 0 && next === undefined && fitsResult(whole) ? whole : paged, isError);
  // A model reads the reply best as it was written, and not escaped.
  const { reply: _reply, data: _data, ...heading } = whole;
  return { ...result, content: [{ type: "text", text: `${JSON.stringify(heading)}\n\n${text}` }] };
}
