import type { Sandbox } from "../../tests/harness/sandbox";
import { inSandbox, medians, q2c, ratioRow, run } from "./measure";

/** Commits `files` source files to the workspace, and then changes `changed` of them. */
export async function makeRepository(box: Sandbox, files: number, changed: number): Promise<void> {
  const write = (index: number, word: string): string =>
    box.write(`src/${index % 500}/${index}.ts`, `export const ${word}${index} = ${index};\n`.repeat(20));
  for (let index = 0; index < files; index++) write(index, "before");
  const commit = "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm files";
  // Git reads a file again if it is as new as the index.
  await run(["sh", "-c", `git init -q && sleep 1 && git add . && ${commit}`], { env: box.env, cwd: box.work });
  for (let index = 0; index < changed; index++) write(index, "after");
}

export function diff(rounds: number): Promise<void> {
  return inSandbox(async (box) => {
    await makeRepository(box, 50_000, 20);
    box.write("new.ts", "export {};\n");
    const send = "send --to inproc --payload x";
    const git = () => run(["sh", "-c", "git status && git diff"], { env: box.env, cwd: box.work });
    const [bare, whole] = await medians([git, q2c(box, `${send} --diff`)], rounds);
    ratioRow("`send --diff` among 50,000 files, against `git status` and `git diff`", whole, bare, 1.5);
  });
}
