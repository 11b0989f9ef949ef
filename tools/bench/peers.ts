import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { BIN, FIXTURES } from "../../tests/harness/sandbox";
import { startMockModel } from "../../tests/vendors/support/mock-model";
import { createOfflineHome } from "../../tests/vendors/support/offline-home";
import { inSandbox, medians, ms, ratioRow, row, run, targetRow } from "./measure";

/** How a person runs one turn of each agent, and one more in the newest session. */
const BARE = {
  codex: ["codex exec --skip-git-repo-check -", "codex exec --skip-git-repo-check resume --last -"],
  claude: ["claude -p", "claude -p --continue"],
  gemini: ["gemini -p go", "gemini -p go --resume latest"],
  opencode: ["opencode run", "opencode run --continue"],
};

/** The real agents against a model that answers at once. Each side has a home of its own, and they grow alike. */
export async function agents(rounds: number): Promise<void> {
  const model = await startMockModel();
  const homes = [createOfflineHome(model.url), createOfflineHome(model.url)];
  const [alone, bridged] = homes.map(({ env, project }) => ({ env, cwd: project, input: "x" }));
  try {
    for (const [name, lines] of Object.entries(BARE)) {
      await run(["q2c", "sessions", "create", "--adapter", name, "--label", `${name}-1`], bridged);
      for (const [resumed, line] of lines.entries()) {
        const send = ["q2c", "send", "--to", resumed ? `${name}-1` : name, "--payload", "x"];
        const [bare, through] = await medians([() => run(line.split(" "), alone), () => run(send, bridged)], rounds);
        const [added, allowed] = [through - bare, Math.max(50, bare / 10)];
        targetRow(
          `Added to \`${line.split(" ", 2).join(" ")}\`, ${resumed ? "resumed" : "new"}`,
          `${added.toFixed(0)} ms (${ms(through)} − ${ms(bare)})`,
          `≤ ${allowed.toFixed(0)} ms`,
          added <= allowed,
        );
      }
    }
  } finally {
    model.close();
    for (const { root } of homes) rmSync(root, { recursive: true, force: true });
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
