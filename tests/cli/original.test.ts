// What scripts written for the Python q2c rely on.
import { join } from "node:path";
import { expect, test } from "vitest";
import { FIXTURES, sandbox } from "../harness";

test("doctor has objects for the ledger and the trace, and a list of the secrets in the settings", async () => {
  const box = sandbox();
  expect(await box.q2c("doctor")).toMatchObject({
    code: 0,
    json: { ledger: { state: "ABSENT" }, trace: { present: false }, secret_scan: [] },
  });
  await box.q2c("send", "--to", "inproc", "x");
  box.config({ notification_cmd: ["notify", "--auth", "Bearer S3CR3TS3CR3T"] });
  const found = await box.q2c("doctor");
  expect(found).toMatchObject({
    code: 2,
    json: {
      ledger: { records: 1 },
      trace: { present: true },
      secret_scan: [expect.stringContaining("notification_cmd")],
    },
  });
  expect(found.stdout).not.toContain("S3CR3T");
});

test("doctor flags a CLI that is older than the guarantees need", async () => {
  const box = sandbox();
  const saying = (version) => ({ cmd: box.write(version, `#!/bin/sh\necho ${version}\n`, 0o755) });
  box.config({ adapters: { codex: saying("0.99.0"), claude: saying("2.1.1000") } });
  const { codex, claude } = (await box.q2c("doctor")).json.adapters;
  expect([codex.upgrade, claude.upgrade]).toEqual([expect.stringContaining("0.154.0 or later"), undefined]);
  expect((await box.q2c("doctor", "--live")).error.code).toBe("LIVE_NOT_AUTHORIZED");
});

test("a retried handoff has the original's keys", async () => {
  const box = sandbox();
  box.write("a.txt", "a");
  const { pump } = (
    await box.run(["send", "--to", "inproc", "x", "--request-id", "r1", "--artifact", "file=a.txt"], {
      env: { Q2C_LB_MODE: "no-ack" },
    })
  ).json;
  expect(pump).toMatchObject({ attempts: 1, max: 2 });
  await box.q2c("retry-delivery", "r1");
  expect((await box.q2c("inspect", "r1")).json).toMatchObject({
    record: { request_sha256: expect.stringMatching(/^[0-9a-f]{64}$/), retry_of: 1 },
    trace: {
      which_retries: [{ ev: "delivery_retry", from_state: "DELIVERY_FAILED", to_state: "DELIVERY_RETRY", retry_of: 1 }],
    },
    artifact_verification: [{ ref: { type: "file", ref: join(box.work, "a.txt") }, state: "OK" }],
  });
});

test("sessions bind takes the session's own --adapter, and no other", async () => {
  const box = sandbox();
  const session = await box.session("inproc", "a");
  const bind = async (adapter) =>
    (await box.q2c("sessions", "bind", "--session", session, "--provider", "p", "--adapter", adapter)).code;
  expect([await bind("inproc"), await bind("codex")]).toEqual([0, 2]);
});

test("a relative cmd starts at the home, in settings that have comments and a trailing comma", async () => {
  const box = sandbox();
  box.write(join(box.home, "bin/agent"), `#!/bin/sh\nexec ${FIXTURES}/quick-agent.sh "$@"\n`, 0o755);
  box.write("bin/agent", "#!/bin/sh\nexit 9\n", 0o755);
  box.write(
    join(box.home, "config.json"),
    '{\n  // mine\n  "live": true,\n  "adapters": { "qoder": { "cmd": "bin/agent" } },\n}\n',
  );
  expect((await box.q2c("send", "--to", "qoder", "x")).json.state).toBe("ACKED");
});
