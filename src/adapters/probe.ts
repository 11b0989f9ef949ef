import type { Argv } from "../process/launch";
import type { RunResult } from "../process/run";
import type { Probe, RunProbe } from "./contract";

interface LoginCheck {
  argv: Argv;
  read(answer: RunResult): Pick<Probe, "credential" | "credentialDetail">;
}

/** Asks a CLI for its version and, where it has such a command, whether it is logged in. */
export async function probeCli(run: RunProbe, versionArgv: Argv, login?: LoginCheck): Promise<Probe> {
  const [answer, status] = await Promise.all([run(versionArgv), login && run(login.argv)]);
  if (!answer) {
    return { found: false, version: "", credential: "UNKNOWN", credentialDetail: `${versionArgv[0]} is not installed` };
  }
  const version = /\d+\.\d+[\w.+-]*/.exec(answer.stdout)?.[0] ?? "";
  if (login && status && status.exitCode !== null) return { found: true, version, ...login.read(status) };
  const credentialDetail = login ? "the login check timed out" : "it has no command that reports its login";
  return { found: true, version, credential: "UNKNOWN", credentialDetail };
}
