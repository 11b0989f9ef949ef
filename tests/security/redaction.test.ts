import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { redact, suspectsSecret } from "../../src/security/redact";
import { handoffFile, sandbox } from "../harness";

const SECRET = "S3CR3TS3CR3TS3CR3T00";
const SHAPES = [
  `Authorization: Basic ${SECRET}`,
  `{"authorization":"${SECRET}"}`,
  `Bearer ${SECRET}`,
  `sk-${SECRET}`,
  `AKIA${SECRET}`,
  `ghp_${SECRET}`,
  `github_pat_${SECRET}`,
  `xoxb-${SECRET}`,
  `eyJhbGci.${SECRET}.sig`,
  `-----BEGIN RSA PRIVATE KEY-----\n${SECRET}\n-----END RSA PRIVATE KEY-----`,
  `https://me:${SECRET}@example.test/`,
  `API_KEY=${SECRET}`,
  `password="two ${SECRET}"`,
  `PASSWORD:${SECRET}`,
  `token: ${SECRET}`,
  `cookie=${SECRET}`,
  `api_key = ${SECRET}`,
  JSON.stringify(`denied\nsk-${SECRET}`),
  JSON.stringify(JSON.stringify({ access_token: SECRET })),
];

test.each(SHAPES)("%s is found and masked", (text) => {
  expect([suspectsSecret(text), redact(text)]).toEqual([true, expect.not.stringContaining("S3CR3T")]);
});

test("ordinary text is left alone", () => {
  const text = "Review task-list.ts at https://example.test:8080/a@b, the risk-assessment and src/token.ts";
  expect([suspectsSecret(text), redact(text)]).toEqual([false, text]);
});

test.each(["eyJ", "-eyJa", "://a:", "-----BEGIN ", "authorization ", "sk-a ", "secret: a "])(
  "16 MiB of %j is scanned in linear time",
  (unit) => {
    expect(suspectsSecret(unit.repeat((16 * 2 ** 20) / unit.length))).toBe(false);
  },
);

test("a secret is delivered unchanged with a warning, and reaches no event, notice or error", async () => {
  const box = sandbox();
  const payload = SHAPES.join("\n");
  box.agent("console.error(text); print(frame(text, { is_error: true }))");
  const { json } = await box.q2c(
    "send",
    "--to",
    "qoder",
    "--payload",
    payload,
    "--request-id",
    "r1",
    "--type",
    `sk-${SECRET}`,
    "--artifact",
    `generic_uri=https://x.test/?token=${SECRET}`,
  );
  expect(json).toMatchObject({ payload_secret_suspected: true, warning: expect.stringContaining("secret") });
  expect(box.launches()[0].text).toContain(payload);
  await box.q2c("cancel", "r1", "--reason", `leaked sk-${SECRET}`);
  const shown = [
    JSON.stringify(json),
    ...["events.jsonl", "notice.json"].map((name) => readFileSync(handoffFile(box, "r1", name), "utf8")),
    (await box.q2c("trace", "r1")).stdout,
    (await box.q2c("send", "--to", `sk-${SECRET}`, "--payload", "x")).stderr,
  ];
  expect(shown.join()).not.toContain("S3CR3T");
  expect((await box.q2c("doctor")).json.payloads_suspected).toEqual(["r1"]);
});
