import { join } from "node:path";
import { type Sandbox, sha256 } from "../harness";

const NONCE = "00112233445566aa";
const REPLY = `Ship it\nQ2C-BIND: ${NONCE}\n`;
export const at = (second) => `2026-05-04T10:00:${String(second).padStart(2, "0")}.123456+00:00`;
export const RESULT = {
  file: "/moved/since/results/answer.result.txt",
  sha256: sha256(REPLY),
  bytes: REPLY.length,
  responded_at: at(3),
};

/** Each record's path through the states, and what else the Python q2c kept of it. */
const HISTORIES = {
  done: [["QUEUED", "DELIVERING", "DELIVERED", "RESPONDED", "DELIVERY_RETRY", "ACKED"], { result: RESULT }],
  failed: [["QUEUED", "DELIVERING", "DELIVERY_FAILED"], { failure_class: "BIND_NOT_ECHOED", reason: "no echo" }],
  queued: [["QUEUED"]],
  flying: [["QUEUED", "DELIVERING"]],
  replied: [["QUEUED", "DELIVERING", "RESPONDED"], { result: RESULT }],
};

function recordOf(id, path, rest) {
  const ids = {
    request_id: id,
    message_id: `m-${id}`,
    correlation_id: `c-${id}`,
    idempotency_key: `k-${id}`,
    sender: "qs-a",
    receiver: "qs-b",
    session_id: "qs-a",
  };
  const unset = {
    workspace_ref: "",
    repo_ref: "",
    commit_ref: "",
    expires_at: "",
    artifact_refs: [],
    metadata: { cli: true },
  };
  const envelope = {
    protocol_version: "q2c/1",
    message_type: "HANDOFF_REQUEST",
    handoff_type: "handoff",
    payload: `请看 ${id}`,
    created_at: at(0),
    ...ids,
    ...unset,
  };
  const delivery = { request: { attempts: path.length > 1 ? 1 : 0, max: 2 }, result: { attempts: 0, max: 2 } };
  return { envelope, state: path.at(-1), nonce: NONCE, delivery, history: [], result: {}, ...rest };
}

/** Five handoffs and two sessions, as the Python q2c left them. */
export function writePythonHome(box: Sandbox) {
  const save = (name, text) => box.write(join(box.home, name), text);
  const entries = Object.entries(HISTORIES);
  const events = entries.flatMap(([request_id, [path, rest]]) =>
    ["CREATED", ...path].map((to_state, index) => ({
      at: at(index),
      ev: to_state === "DELIVERY_RETRY" ? "result_retry_of_delivery" : to_state.toLowerCase(),
      request_id,
      to_state,
      failure_class: to_state === "DELIVERY_FAILED" ? rest.failure_class : undefined,
    })),
  );
  const bindings = [
    { provider_session_id: "lb-1", since: at(0), until: at(1), reason: "initial" },
    { provider_session_id: "lb-2", since: at(1), until: "", reason: "moved" },
  ];
  const sessions = {
    "qs-a": { session_id: "qs-a", role: "sender", adapter: "loopback", label: "author", bindings: [] },
    "qs-b": { session_id: "qs-b", role: "receiver", adapter: "loopback", label: "reviewer", bindings },
  };
  save("config.json", JSON.stringify({ default_sender_adapter: "loopback" }));
  save(
    "state/ledger.json",
    JSON.stringify({
      rev: 9,
      records: Object.fromEntries(entries.map(([id, history]) => [id, recordOf(id, ...history)])),
    }),
  );
  save("state/sessions.json", JSON.stringify({ sessions }));
  save("trace/events.jsonl", `${events.map((event) => `${JSON.stringify(event)}\n`).join("")}{"at": "torn`);
  save("results/answer.result.txt", REPLY);
  return { box, bindings };
}
