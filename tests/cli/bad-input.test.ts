import { existsSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox, snapshot } from "../harness";

const SEND = "send --to inproc --payload x";
const FILE = "send --to inproc --payload-file";

function expectRefusal({ code, stdout, stderr, error }, expected, cause, exit = 2) {
  expect({ code, stdout, error }).toMatchObject({
    code: exit,
    stdout: "",
    error: { status: "rejected", code: expected, side_effects: 0, detail: expect.stringContaining(cause) },
  });
  expect(stderr.trim().split("\n")).toHaveLength(1);
}

test.each([
  ["", "USAGE", "name a command"],
  ["sned", "USAGE", "Did you mean send?"],
  ["sessions", "USAGE", "create, bind, remove, list"],
  ["cancel", "USAGE", "'id'"],
  ["inspect --unverified", "USAGE", "--reply"],
  ["expire --parked", "USAGE", "--purge-before"],
  ["--mcp list", "USAGE", "--mcp"],
  ["list extra", "USAGE", "too many arguments"],
  ["list --format otlp", "USAGE", "only trace"],
  ["list --format yaml", "USAGE", '"yaml"'],
  ["list --state ACKD", "USAGE", 'did you mean "ACKED"'],
  ["list --limit 0", "USAGE", "1 or more"],
  ["list --since soon", "BAD_TIMESTAMP", '"soon"'],
  ["init --skill emacs", "USAGE", "codex, claude, gemini, opencode"],
  ["send --payload x", "USAGE", "--to"],
  ["send --to inproc", "USAGE", "--payload"],
  [`${SEND} question`, "USAGE", "cannot go with --payload"],
  [`${SEND} --attach none.txt`, "INPUT_UNREADABLE", "does not exist"],
  [`${SEND} --attach .`, "INPUT_UNREADABLE", "not a regular file"],
  [`${SEND} --attach .env`, "REF_IS_CREDENTIAL_PATH", ".env"],
  [`${SEND} --diff`, "GIT_FAILED", "needs a git repository"],
  [`${SEND} --context none`, "NO_SUCH_REQUEST", "--context none"],
  [`${SEND} --schema a.txt`, "BAD_SCHEMA", "line 1, column 1"],
  [`${SEND} --allow make`, "USAGE", "--access write"],
  [`${SEND} --access write --allow make;id`, "USAGE", "shell operator"],
  ["send --to claude --payload x --effort hihg", "EFFORT_NOT_SUPPORTED", "low, medium, high"],
  ["send --to gemini --payload x --effort high", "EFFORT_NOT_SUPPORTED", "no reasoning effort"],
  [`${SEND} --join r1`, "USAGE", "cannot be used with"],
  [`${SEND} --detach --no-wait`, "USAGE", "cannot be used with"],
  [`${SEND} --jobs 2`, "USAGE", "--batch"],
  [`${SEND} --timeout 5`, "BAD_DURATION", "90s"],
  [`${SEND} --type approved`, "FORBIDDEN_VALUE", "task outcome"],
  [`${SEND} --idem .hidden`, "BAD_ID", "idempotency_key"],
  [`${SEND} --request-id ${"a".repeat(129)}`, "BAD_ID", "128"],
  [`${SEND} --commit main`, "BAD_COMMIT_REF", "names no commit"],
  [`${SEND} --expires 2030-01-01T00:00:00`, "BAD_TIMESTAMP", "offset"],
  [`${SEND} --expires 2130-02-30T00:00:00Z`, "BAD_TIMESTAMP", "2130-02-30"],
  [`${SEND} --expires 2020-01-01T00:00:00Z`, "EXPIRES_BEFORE_CREATED", "2020"],
  [`${SEND} --artifact a.txt`, "BAD_ARTIFACT_SPEC", "type=ref"],
  [`${SEND} --artifact photo=a.txt`, "UNKNOWN_ARTIFACT_TYPE", "screenshot"],
  [`${SEND} --artifact file=none.txt`, "ARTIFACT_MISSING", "none.txt"],
  [`${SEND} --artifact file=.`, "ARTIFACT_MISSING", "not a regular file"],
  [`${SEND} --artifact file=a.txt@${"0".repeat(64)}`, "ARTIFACT_DIGEST_MISMATCH", "a.txt"],
  [`${SEND} --artifact file=../outside.txt`, "REF_OUTSIDE_HOME", "allowed_workspaces"],
  [`${SEND} --artifact file=escape`, "REF_OUTSIDE_HOME", "outside.txt"],
  [`${SEND} --artifact file=.env`, "REF_IS_CREDENTIAL_PATH", ".env"],
  [`${SEND} --artifact file=innocent`, "REF_IS_CREDENTIAL_PATH", "innocent"],
  [`${SEND} --repo https://me:pw@example.test/r.git`, "REF_IS_CREDENTIAL_PATH", "password"],
  [`${SEND} --workspace ..`, "WORKSPACE_NOT_ALLOWED", "outside"],
  [`${SEND} --workspace none`, "WORKSPACE_MISSING", "none"],
  [`${SEND} --from inproc`, "NO_SUCH_SESSION", '"inproc"'],
  ["send --to inproc --payload=", "EMPTY_PAYLOAD", "empty"],
  [`${FILE} none.txt`, "INPUT_UNREADABLE", "does not exist"],
  [`${FILE} .`, "INPUT_UNREADABLE", "directory"],
  [`${FILE} .env`, "REF_IS_CREDENTIAL_PATH", ".env"],
  [`${FILE} latin1.txt`, "NOT_UTF8", "save it as UTF-8"],
  [`${FILE} huge.txt`, "PAYLOAD_TOO_LARGE", "16 MiB"],
  [`${FILE} /dev/zero`, "PAYLOAD_TOO_LARGE", "16 MiB"],
  ["send --to codex --payload x", "LIVE_NOT_AUTHORIZED", "Q2C_LIVE=1"],
  ["send --to qoder --payload x --access read", "ACCESS_NOT_ENFORCEABLE", "qoder"],
  ["send --join r1", "NO_SUCH_REQUEST", '"r1"'],
  ["retry-delivery r1", "NO_SUCH_REQUEST", '"r1"'],
  ["cancel r1", "NO_SUCH_REQUEST", '"r1"'],
  ["sessions create", "UNKNOWN_ADAPTER", "--adapter is missing"],
  ["sessions create --adapter cdex", "UNKNOWN_ADAPTER", 'did you mean "codex"'],
  ["sessions create --adapter codex --provider my-thread", "BAD_PROVIDER_ID", "UUID"],
  ["sessions bind --session s --provider p", "NO_SUCH_SESSION", '"s"'],
])("q2c %s is refused as %s, and not even a home is made", async (line, code, cause) => {
  const box = sandbox();
  box.write("a.txt", "a");
  box.write("latin1.txt", Buffer.from("caf\xe9", "latin1"));
  truncateSync(box.write("huge.txt", ""), 2 ** 31);
  symlinkSync(box.write("../outside.txt", "x"), join(box.work, "escape"));
  symlinkSync(box.write(".env", "x"), join(box.work, "innocent"));
  expectRefusal(await box.run(line.split(" ").filter(Boolean)), code, cause);
  expect(existsSync(box.home)).toBe(false);
});

test.each(
  [
    ["send --from a --to a --payload x", "SELF_SEND", "itself"],
    ["send --to twin --payload x", "AMBIGUOUS_LABEL", "(inproc receiver)"],
    ["sessions create --adapter inproc --label a", "SESSION_EXISTS", "qs-"],
    ["sessions bind --session a --provider=", "EMPTY_PROVIDER_ID", "empty"],
    ["send --to codex --payload-file long.txt", "PAYLOAD_TOO_LARGE", "1048576"],
    [`${SEND}${" --artifact generic_uri=u".repeat(1001)}`, "LIMIT_EXCEEDED", "1000"],
  ].map(([line, ...rest]) => [line.slice(0, 60), line, ...rest]),
)("q2c %s changes nothing in a home in use", async (_, line, code, cause) => {
  const box = sandbox();
  for (const [adapter, label] of [
    ["inproc", "a"],
    ["inproc", "twin"],
    ["loopback", "twin"],
  ])
    await box.session(adapter, label);
  box.write("long.txt", "x".repeat(1_048_576));
  const before = snapshot(box.home);
  expectRefusal(await box.run(line.split(" "), { env: { Q2C_LIVE: "1" } }), code, cause);
  expect(snapshot(box.home)).toEqual(before);
});

test.each([
  ['{\n  "live": true\n  "max_depth": 2\n}', "CONFIG_UNREADABLE", "line 3, column 3", 3],
  [Buffer.from("\ufeff{}", "utf16le"), "CONFIG_UNREADABLE", "save it as UTF-8", 3],
  ['{"adapters":{"codex":{"env":[{"apiKey":"x"}]}}}', "CONFIG_WOULD_HOLD_SECRETS", '"apiKey"', 2],
  ['{\n"delivery_attempts_max":"2"}', "CONFIG_INVALID", 'line 2: "delivery_attempts_max" must be a number', 2],
  ['{"adapters":{"loopback":{"mode":"akc"}}}', "CONFIG_INVALID", "must be one of ack", 2],
  ['{"adapters":{"mine":{"type":"acp"}}}', "CONFIG_INVALID", '"cmd"', 2],
  ["[]", "CONFIG_INVALID", "must be an object", 2],
])("the settings %s are refused as %s", async (text, code, cause, exit) => {
  const box = sandbox();
  box.write(join(box.home, "config.json"), text);
  for (const line of [SEND, "doctor"]) expectRefusal(await box.run(line.split(" ")), code, cause, exit);
});

test.each([
  ["Q2C_LB_MODE", "akc"],
  ["Q2C_RECEIVE_TIMEOUT_S", "soon"],
  ["Q2C_DELIVERY_ATTEMPTS_MAX", "0"],
])("%s=%s is refused", async (name, value) => {
  expectRefusal(await sandbox().run(SEND.split(" "), { env: { [name]: value } }), "CONFIG_INVALID", name);
});
