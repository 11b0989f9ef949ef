import type { FailureClass } from "../protocol/enums";

/** The class of a model API's HTTP status. A 403 is left out: proxies and region blocks send it too. */
export function causeOfStatus(status: number): FailureClass | undefined {
  if (status === 401) return "CREDENTIAL_UNAVAILABLE";
  return status === 408 || status === 429 || (status >= 500 && status < 600) ? "UPSTREAM_UNAVAILABLE" : undefined;
}

const CREDENTIAL =
  /unauthorized|(invalid|incorrect|missing)[ _](x-)?api[ _-]?key|api key (is )?(not valid|missing)|(log|sign) in again|not logged in/i;
const UPSTREAM =
  /(usage|rate)[ _]limit|quota|high demand|overloaded|at capacity|stream disconnected|connection (error|failed|refused)|timed out|reconnecting|max_output_tokens/i;

/** The class of an error that the agent reports only in words. Never pass it a reply. */
export function causeOfMessage(message: string): FailureClass | undefined {
  const byStatus = causeOfStatus(Number(/\b(?:status:?|HTTP) (\d{3})\b/i.exec(message)?.[1]));
  if (byStatus) return byStatus;
  if (CREDENTIAL.test(message)) return "CREDENTIAL_UNAVAILABLE";
  return UPSTREAM.test(message) ? "UPSTREAM_UNAVAILABLE" : undefined;
}
