// Builds dist/q2c.js: a line of JSON that maps section names to byte ranges, then the sections. bin/q2c reads only the
// section of the job at hand, which is what keeps start-up short.
import { createHash } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { buildChunks, type Chunk } from "./chunks";

const HEADER_BYTES = 1024;
const verb = (name: string, ...more: string[]): string[] => ["src/cli/program.ts", `src/cli/verbs/${name}.ts`, ...more];
const SETTINGS = "src/config/load.ts";
const DRIVING = ["src/transport/context.ts", "/execa/index.js"];

/** The modules that each job usually loads. Whatever is missing here comes from the section `all`, only more slowly. */
const JOBS: Record<string, string[]> = {
  version: verb("version"),
  trace: verb("trace", SETTINGS),
  inspect: verb("inspect", SETTINGS),
  list: verb("list", SETTINGS),
  recover: verb("recover", "src/transport/context.ts"),
  send: verb("send", ...DRIVING, "src/ledger/lookup.ts", "src/transport/background.ts"),
  driver: ["src/transport/background.ts", ...DRIVING],
  loopback: ["src/adapters/loopback/child.ts"],
  "acp-client": ["src/adapters/acp/client.ts", "src/adapters/acp/conversation.ts"],
};

function section(chunks: readonly Chunk[]): string {
  const code = `"use strict";({\n${chunks.map(({ name, factory }) => `${JSON.stringify(name)}:${factory}`).join(",\n")}});\n`;
  // esbuild leaves regular expressions and licences as they are; an escape means the same in them.
  return code.replace(/[^\0-\x7f]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function neededBy(chunks: readonly Chunk[], entries: readonly string[]): Chunk[] {
  const names = new Set(
    ["src/main.ts", ...entries].map((entry) => {
      const chunk = chunks.find((candidate) => candidate.entry?.endsWith(entry));
      if (!chunk) throw new Error(`nothing loads ${entry} lazily`);
      return chunk.name;
    }),
  );
  for (const name of names)
    for (const needed of chunks.find((chunk) => chunk.name === name)?.imports ?? []) names.add(needed);
  return chunks.filter(({ name }) => names.has(name));
}

async function main(): Promise<void> {
  const chunks = await buildChunks();
  const ranges: Record<string, [number, number]> = {};
  let body = "";
  for (const [job, members] of [
    ...Object.entries(JOBS).map(([name, entries]) => [name, neededBy(chunks, entries)] as const),
    ["all", chunks] as const,
  ]) {
    const code = section(members);
    ranges[job] = [HEADER_BYTES + body.length, code.length];
    body += code;
  }
  const digest = createHash("sha256").update(body).digest("hex").slice(0, 16);
  const header = `${`//${JSON.stringify({ digest, ranges })}`.padEnd(HEADER_BYTES - 1)}\n`;
  mkdirSync("dist", { recursive: true });
  writeFileSync(`dist/q2c.js.${process.pid}`, header + body);
  renameSync(`dist/q2c.js.${process.pid}`, "dist/q2c.js");
}

void main();
