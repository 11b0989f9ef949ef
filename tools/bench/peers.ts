import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { BIN, FIXTURES } from "../../tests/harness/sandbox";
import { startMockModel } from "../../tests/vendors/support/mock-model";
import { createOfflineHome } from "../../tests/vendors/support/offline-home";
import { inSandbox, medians, ratioRow, row, run } from "./measure";

// What the Codex adapter passes for read access.
const CODEX = ["codex", "exec", "--sandbox", "read-only", "--ignore-rules", "--config", 'approvals_reviewer="user"'];
const TURN = ["--json", "--skip-git-repo-check"];

/** Both sides resume two threads of the real Codex, which grow alike. */
export async function codex(rounds: number): Promise<void> {
  // execa is an ES module, and the tools run as CommonJS.
  const { execa } = await import("execa");
  const model = await startMockModel();
  const { env, project, root } = createOfflineHome(model.url);
  const options = { env, cwd: project, extendEnv: false };
  try {
    const threads: string[] = [];
    for (const label of ["a", "b"]) {
      await run(["q2c", "sessions", "create", "--adapter", "codex", "--label", label], options);
      const { stdout } = await execa(CODEX[0], [...CODEX.slice(1), ...TURN, "-"], { ...options, input: "x" });
      threads.push(JSON.parse(stdout.split("\n")[0]).thread_id);
    }
    const bare = async (): Promise<void> => {
      for (const thread of threads) await run([...CODEX, "resume", ...TURN, thread, "-"], { ...options, input: "x" });
    };
    const [base, through] = await medians(
      [bare, () => run(["q2c", "send", "--from", "a", "--to", "b", "--payload", "x"], options)],
      rounds,
    );
    ratioRow("Codex to Codex, against two bare `codex exec` turns", through, base, 1.2);
  } finally {
    model.close();
    rmSync(root, { recursive: true, force: true });
  }
}

/** `prefix` holds acpx and a Node new enough for it, on which both tools and the agent then run. */
export async function acpx(rounds: number, prefix: string | undefined): Promise<void> {
  const name = "One ACP turn to an echo agent, against `acpx exec`";
  if (!prefix) return row(name, "not run: it needs --acpx-prefix", "≤ 0.33×", "");
  const node = join(prefix, "bin/node");
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  await inSandbox(async (box) => {
    const agent = [node, join(FIXTURES, "acp-echo.mjs")];
    const options = { env: box.env, cwd: box.work };
    box.config({ adapters: { echo: { type: "acp", cmd: agent } } });
    const peer = [node, join(prefix, "bin/acpx"), "--agent", agent.join(" "), "exec", "x"];
    const [theirs, ours] = await medians(
      [() => run(peer, options), () => run([node, BIN, "send", "--to", "echo", "--payload", "x"], options)],
      rounds,
    );
    ratioRow(`${name} (Node ${version.slice(1)})`, ours, theirs, 0.33);
  });
}
