import { rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { BIN, FIXTURES, ROOT } from "../../tests/support/sandbox";
import { startMockModel } from "../../tests/vendors/support/mock-model";
import { createOfflineHome } from "../../tests/vendors/support/offline-home";
import { inSandbox, medians, ratioRow, row, run } from "./measure";

// What the Codex adapter passes for read access.
const CODEX = ["codex", "exec", "--sandbox", "read-only", "--ignore-rules", "--config", 'approvals_reviewer="user"'];
const TURN = ["--json", "--skip-git-repo-check"];

/** Both sides resume two threads of the real Codex, which grow alike. */
export async function codex(rounds: number): Promise<void> {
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

/** acpx needs Node 22.13 or later. Both tools, and the agent, run on `node`. */
export async function acpx(rounds: number, node: string): Promise<void> {
  const name = "One ACP turn to an echo agent, against `acpx exec`";
  const { stdout: version } = await execa(node, ["--version"]);
  if (Number(version.slice(1, 3)) < 22) return row(name, "not run: give --acpx-node a Node ≥ 22.13", "≤ 0.33×", "");
  await inSandbox(async (box) => {
    const agent = [node, join(FIXTURES, "acp-echo.mjs")];
    const options = { env: box.env, cwd: box.work };
    box.config({ adapters: { echo: { type: "acp", cmd: agent } } });
    const peer = [node, join(ROOT, "tools/bench/node_modules/.bin/acpx"), "--agent", agent.join(" "), "exec", "x"];
    const [theirs, ours] = await medians(
      [() => run(peer, options), () => run([node, BIN, "send", "--to", "echo", "--payload", "x"], options)],
      rounds,
    );
    ratioRow(`${name} (Node ${version.slice(1)})`, ours, theirs, 0.33);
  });
}
