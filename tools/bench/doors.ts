import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Q2c } from "../../src/index";
import { BIN, type Sandbox } from "../../tests/harness/sandbox";
import { inSandbox, type Job, run } from "./measure";

type Options = Record<string, unknown>;

/** One piece of work as a job for the command line, for the library and for a running MCP server. */
export type Ways = [cli: Job, library?: Job, mcp?: Job];

export interface Doors {
  library: Q2c;
  send(options: Options): Ways;
  list(options?: Options): Ways;
  join(id: string): Ways;
  trace(id: string): Ways;
}

export function withDoors(use: (box: Sandbox, doors: Doors) => Promise<void>, standIns: string[] = []): Promise<void> {
  return inSandbox(async (box) => {
    const place = { cwd: box.work, env: box.env };
    // A server's variables are fixed when it starts, so each stand-in has its path from the outset.
    for (const adapter of standIns) box.agent(undefined, adapter);
    const library: Q2c = await require("q2c").openQ2c(place);
    const client = new Client({ name: "bench", version: "1" });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, "--mcp"], ...place }));
    const cli =
      (args: string[]): Job =>
      () =>
        run([process.execPath, BIN, ...args], place);
    const mcp =
      (name: string, args: Options): Job =>
      async () => {
        const { isError, content } = await client.callTool({ name, arguments: args });
        if (isError) throw new Error(JSON.stringify(content).slice(0, 500));
      };
    const send = async (options: Options): Promise<void> => {
      const reports = [await library.send(options as never)].flat();
      if (reports.some(({ state }) => state !== "ACKED")) throw new Error(JSON.stringify(reports).slice(0, 500));
    };
    await use(box, {
      library,
      send: (options) => [cli(["send", ...flagsOf(options)]), () => send(options), mcp("send", options)],
      list: (options = {}) => [cli(["list", ...flagsOf(options)]), () => library.list(options), mcp("list", options)],
      join: (id) => [cli(["send", "--join", id]), () => library.join(id), mcp("join", { id })],
      trace: (id) => [cli(["trace", id]), () => library.trace(id), mcp("trace", { id })],
    }).finally(() => client.close());
  });
}

function flagsOf(options: Options): string[] {
  return Object.entries(options).flatMap(([name, values]) => {
    const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    return [values].flat().map((value) => (value === true ? flag : `${flag}=${value}`));
  });
}
