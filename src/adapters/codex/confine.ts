// A `read` turn must run nothing that the checkout supplies, and no MCP server, as those run outside the sandbox.

import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import type { Argv } from "../../process/launch";
import { readIfFile } from "../../support/durable";
import { unless } from "../../support/errno";
import { text } from "../../support/fields";
import { ancestorsOf, repositoryOf, workTreeOf } from "../../support/project";
import { realPath } from "../../support/real-path";
import { tryJson } from "../../support/schema";
import type { Env } from "../../support/surroundings";
import { userHome } from "../../support/surroundings";
import type { RunProbe } from "../contract";

const READ_FLAGS = [
  "--sandbox",
  "read-only",
  // An allow rule, or a request that the automatic reviewer approves, would run outside the sandbox.
  "--ignore-rules",
  '--config=approvals_reviewer="user"',
  // Both bring MCP servers of their own.
  "--config=features.apps=false",
  "--config=features.plugins=false",
];

const serverList = z.lazy(() => z.array(z.object({ name: text, transport: z.object({ type: text }) })));

export function codexHome(env: Env): string {
  return env.CODEX_HOME || join(userHome(env), ".codex");
}

/** Whether the checkout has settings that Codex would apply if its user had trusted the project. */
export function hasOwnSettings(workspace: string, env: Env): boolean {
  const own = realPath(codexHome(env));
  return ancestorsOf(workspace).some((at) => join(at, ".codex") !== own && existsSync(join(at, ".codex")));
}

export async function readFlags(
  program: Argv,
  workspace: string,
  env: Env,
  run: RunProbe,
): Promise<string[] | { refuse: string }> {
  // In a project that is not trusted, Codex would otherwise ask before each command.
  const distrust = hasOwnSettings(workspace, env)
    ? [distrustFlag(workspace), '--config=approval_policy="on-request"']
    : [];
  const flags = [...READ_FLAGS, ...distrust];
  if (!mayHaveServers(env)) return flags;
  const answer = await run([
    ...program,
    ...flags.filter((flag) => flag.startsWith("--config")),
    "mcp",
    "list",
    "--json",
  ]);
  // A missing program is reported when it is launched.
  if (!answer) return flags;
  const servers = serverList.safeParse(tryJson(answer.stdout)).data;
  if (!servers)
    return { refuse: `Codex could not list the MCP servers that read must turn off: ${answer.stderr.trim()}` };
  // The override must be valid by itself, and so names a transport.
  const off = servers.map(
    ({ name, transport }) =>
      `${JSON.stringify(name)}={enabled=false,${transport.type === "stdio" ? 'command="false"' : 'url="http://off.invalid"'}}`,
  );
  return [...flags, `--config=mcp_servers={${off.join(",")}}`];
}

function distrustFlag(workspace: string): string {
  const workTree = workTreeOf(workspace);
  // Codex looks a linked work tree up under its main one too.
  const directories = new Set([...ancestorsOf(workspace), ...(workTree ? [dirname(repositoryOf(workTree))] : [])]);
  return `--config=projects={${[...directories].map((at) => `${JSON.stringify(at)}={trust_level="untrusted"}`).join(",")}}`;
}

/** Asking Codex takes as long as starting a turn, and most users have no server. */
function mayHaveServers(env: Env): boolean {
  return [codexHome(env), "/etc/codex"].some((directory) =>
    (unless(["ENOENT", "ENOTDIR", "EACCES"], () => readdirSync(directory)) ?? []).some(
      (name) => name.endsWith(".toml") && readIfFile(join(directory, name))?.includes("mcp_servers"),
    ),
  );
}
