import { readFileSync } from "node:fs";
import { driveInBackground } from "../../api/background";
import { startCall } from "../../api/call";
import { locateCaller } from "../../api/location";

/** The q2c that carries handoffs on in the background. Their keys are on stdin. */
export async function main([home, jobs]: string[]): Promise<number> {
  const keys = readFileSync(0, "utf8").split("\n");
  return (await driveInBackground(startCall(locateCaller({ home })), keys, Number(jobs))) ? 0 : 1;
}
