import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { installedAgents } from "../api/adapters";
import { startCall } from "../api/call";
import type { Location } from "../api/location";
import { VERSION } from "../version";
import { Tools } from "./tools";

/** Time for the waits that have been ended to hand their handoffs to the background. */
const LEAVING_MS = 1500;

/** Serves until the host closes stdin or signals. Turns that are running carry on without it. */
export async function serve(location: Location): Promise<void> {
  const leaving = new AbortController();
  const tools = new Tools(location, leaving.signal);
  const description = await describeAgents(location);
  const served = serveStdio(() => {
    const server = new McpServer({ name: "q2c", version: VERSION }, { capabilities: { tools: {} } });
    tools.register(server, description);
    return server;
  });
  await new Promise((resolve) => {
    process.stdin.once("end", resolve).once("close", resolve).once("error", resolve);
    process.stdout.on("error", resolve);
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, resolve);
  });
  leaving.abort();
  await Promise.race([tools.idle(), sleep(LEAVING_MS)]);
  await served.close();
}

/** Settings that cannot be read are reported by the first call, where a model can see it. */
async function describeAgents(location: Location): Promise<string> {
  const names = await installedAgents(startCall(location)).catch(() => []);
  return names.length > 0 ? names.join(", ") : "none is installed";
}
