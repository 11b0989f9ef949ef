import { expect, test } from "vitest";
import { GATES, judge } from "../../src/ack-gate/judge";
import { emptyReceipt } from "../../src/ack-gate/receipt";
import { sandbox } from "../harness";

const BIND = "Q2C-BIND: 0123456789abcdef";
const shape = (value) => (value.fine ? undefined : { problem: "it is not fine", pointers: [] });
const expected = { leg: "result", nonce: "0123456789abcdef", providerSessionId: "s", terminalEvidence: true };
const record = { success: true, sessionId: "s" };
const saying = (text) => ({ ...emptyReceipt(), terminal: "completed", record, account: { messages: [{ text }] } });
const good = saying(`{"fine":true}\n${BIND}\nACKED`);

// Each receipt breaks one gate and no earlier one, so without that gate it would pass or name another reason.
const BROKEN = [
  ["NONZERO_EXIT", good, 7],
  ["NONZERO_EXIT", good, null],
  ["NO_TERMINAL_EVENT", { ...good, terminal: "failed" }, 0],
  ["NO_TERMINAL_EVENT", { ...good, terminal: "absent" }, 0],
  ["NO_TERMINAL_EVENT", { ...good, terminal: "unknown" }, 0],
  ["NO_STRUCTURED_RECORD", { ...good, record: undefined }, 0],
  ["RECEIVER_REPORTS_FAILURE", { ...good, record: { ...record, success: false } }, 0],
  ["SESSION_IDENTITY_MISMATCH", { ...good, announcedSessionId: "t", record: { ...record, sessionId: "t" } }, 0],
  ["ACK_LINE_MISSING", saying(`I have ACKED it\n${BIND}`), 0],
  ["BIND_NOT_ECHOED", saying(`${BIND}0\nACKED`), 0],
  ["SCHEMA_MISMATCH", saying(`{}\n${BIND}`), 0, { leg: "request", shape }],
];

test("a receipt that breaks no gate passes them all", () => {
  const gates = [expected, { ...expected, leg: "request", shape }].map((wanted) => judge(good, 0, wanted).gates);
  expect(Object.assign({}, ...gates)).toEqual(Object.fromEntries(GATES.map(({ name }) => [name, "passed"])));
});

test.each(BROKEN)("%s is named when its gate alone is broken (%#)", (code, receipt, exitCode, more = {}) => {
  expect(judge(receipt, exitCode, { ...expected, ...more }).failure?.reason_code).toBe(code);
});

test("every gate has such a case", () => {
  expect([...new Set(BROKEN.map(([code]) => code))]).toEqual(GATES.map(({ code }) => code));
});

test("a first turn is held to the session that was announced, and to no session if none was", () => {
  const first = { ...expected, providerSessionId: "" };
  expect(judge({ ...good, announcedSessionId: "s" }, 0, first).failure).toBeUndefined();
  expect(judge({ ...good, record: { ...record, sessionId: "" } }, 0, first).failure?.reason_code).toBe(
    "SESSION_IDENTITY_MISMATCH",
  );
});

const MODES = [
  ["ack", undefined],
  ["protocol-lines-only", undefined],
  ["sleep", undefined],
  ["result", "ACK_LINE_MISSING"],
  ["no-ack", "BIND_NOT_ECHOED"],
  ["tail-bind", "BIND_NOT_ECHOED"],
  ["wrong-session", "SESSION_IDENTITY_MISMATCH"],
  ["self-error", "RECEIVER_REPORTS_FAILURE"],
  ["fail-exit", "NONZERO_EXIT"],
  ["no-json", "NO_STRUCTURED_RECORD"],
];

test.each(["loopback", "inproc"].flatMap((adapter) => MODES.map((mode) => [adapter, ...mode])))(
  "%s in mode %s fails with %s",
  async (adapter, mode, reason) => {
    const box = sandbox();
    box.config({ adapters: { [adapter]: { mode, sleep_s: 0.1 } } });
    await box.session(adapter, "author");
    const { code, json } = await box.q2c("send", "--from", "author", "--to", adapter, "--payload", "x");
    expect([code, json.state, json.reason_code]).toEqual(
      reason ? [1, "DELIVERY_FAILED", reason] : [0, "ACKED", undefined],
    );
    expect((await box.record(json.request_id)).result_body_only_protocol).toBe(mode === "protocol-lines-only");
  },
);

test("modes_by_role picks each leg's mode", async () => {
  const box = sandbox();
  box.config({ adapters: { loopback: { modes_by_role: { receiver: "result", sender: "fail-exit" } } } });
  await box.session("loopback", "author");
  expect((await box.q2c("send", "--from", "author", "--to", "loopback", "--payload", "x")).json).toMatchObject({
    reason_code: "NONZERO_EXIT",
    reply: expect.any(String),
  });
});
