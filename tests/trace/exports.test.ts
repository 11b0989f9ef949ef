import { createRequire } from "node:module";
import { Window } from "happy-dom";
import { expect, test } from "vitest";
import { midTurn, sandbox } from "../harness";

const HOSTILE = 'x"; end\n%%{init: {}}%% <script>alert(1)</script> #35; A->>B: $$y$$';

/** A handoff with a failed attempt, a retry and both legs, and hostile text wherever text can go. */
async function eventfulHandoff() {
  const box = sandbox();
  box.agent(
    `launch === 1 ? print(frame(${JSON.stringify(HOSTILE)})) : reply('done', { usage: { input_tokens: 7, output_tokens: 2 } })`,
  );
  const label = HOSTILE.replace("\n", " ");
  await box.session("qoder", label);
  await box.q2c("send", "--from", label, "--to", "qoder", "--payload", "x", "--type", label, "--request-id", "r1");
  return box;
}

test("the Mermaid form passes Mermaid's parser, with hostile text adding no syntax", async () => {
  const window = new Window();
  Object.assign(globalThis, { window, document: window.document });
  const { default: mermaid } = await import("mermaid");
  const box = await eventfulHandoff();
  const messagesOf = async () => {
    const { stdout } = await box.q2c("trace", "r1", "--format", "mermaid");
    expect(stdout).not.toMatch(/<script|%%|\$\$/);
    expect(await mermaid.parse(stdout)).toMatchObject({ diagramType: "sequence" });
    const statements = stdout
      .trim()
      .split("\n")
      .slice(4)
      .filter((line) => !/^ +Note over [RS]: /.test(line));
    // Outside an entity code, a semicolon would start another statement.
    expect(stdout.replace(/#\d+;/g, "")).not.toMatch(/[;#"]/);
    return statements.map((line) => /^ +(?:Note over )?(\w)[-,>x]+(\w):/.exec(line)?.slice(1).join(""));
  };
  expect(await messagesOf()).toEqual(["SQ", "QR", "RQ", "SR"]);
  await box.q2c("retry-delivery", "r1");
  expect(await messagesOf()).toEqual(["SQ", "QR", "RQ", "QR", "RQ", "QS", "SQ", "SR"]);
  await expect(mermaid.parse(`sequenceDiagram\nS->>Q: ${HOSTILE}\nend`)).rejects.toThrow();
});

test("the OTLP form survives OpenTelemetry's own protobuf definitions unchanged", async () => {
  const { opentelemetry } = createRequire(import.meta.url)("@opentelemetry/otlp-transformer/build/src/generated/root");
  const Request = opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
  const box = await eventfulHandoff();
  await box.q2c("retry-delivery", "r1");
  const { stdout, json } = await box.q2c("trace", "r1", "--format", "otlp");
  // OTLP/JSON writes ids in hex where protobuf's JSON has base64.
  const request = JSON.parse(stdout, (key, value) =>
    /^(trace|span|parentSpan)Id$/.test(key) ? Buffer.from(value, "hex").toString("base64") : value,
  );
  const decoded = Request.decode(Request.encode(Request.fromObject(request)).finish());
  expect(Request.toObject(decoded, { longs: String, bytes: String, arrays: true })).toMatchObject(request);
  const [root, ...children] = json.resourceSpans[0].scopeSpans[0].spans;
  expect([root.traceId.length, root.spanId.length, root.status.code]).toEqual([32, 16, 1]);
  expect(children.filter(({ kind }) => kind === 3).map(({ name, status }) => [name, status.code])).toEqual([
    ["request turn 1", 2],
    ["request turn 2", 1],
    ["result turn 1", 1],
  ]);
  for (const span of children) {
    expect(span.parentSpanId).toBe(root.spanId);
    const times = [root.startTimeUnixNano, span.startTimeUnixNano, span.endTimeUnixNano, root.endTimeUnixNano];
    expect(times).toEqual(times.toSorted());
  }
});

test("--follow streams each event once and ends when the handoff does", async () => {
  const box = sandbox();
  await midTurn(box);
  const followers = ["jsonl", "text"].map((format) => box.start(["trace", "r1", "--follow", "--format", format]));
  await Promise.all(followers.map(({ child }) => new Promise((resume) => child.stdout.once("data", resume))));
  box.mark("go");
  const [jsonl, text] = await Promise.all(followers.map(({ done }) => done));
  expect(jsonl.stdout).toBe((await box.q2c("trace", "r1", "--format", "jsonl")).stdout);
  expect(JSON.parse(jsonl.stdout.trim().split("\n").at(-1))).toMatchObject({
    ev: "acked",
    leg: "result",
    seq: expect.any(Number),
    sum: expect.any(String),
  });
  expect(text.stdout).toMatch(/ created CREATED\n[\s\S]* acked ACKED\n[\s\S]*Timeline/);
});

test("--follow does not wait for ever on a parked handoff", async () => {
  const box = await eventfulHandoff();
  expect((await box.q2c("trace", "r1", "--follow")).json.state_now).toBe("DELIVERY_FAILED");
});
