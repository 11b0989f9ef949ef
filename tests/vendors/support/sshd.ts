import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import which from "which";
import type { Machine } from "./machine";

/** An sshd on loopback that logs in to `machine`, behind a relay whose connections can be dropped. */
export async function startSshd(machine: Machine) {
  const directory = join(machine.root, "ssh");
  mkdirSync(directory);
  const file = (name: string) => join(directory, name);
  for (const key of ["host", "user"])
    await machine.run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);

  const placeholder = createServer();
  const port = await listen(placeholder);
  await once(placeholder.close(), "close");
  const variables = Object.entries(machine.env).map(([name, value]) => `"${name}=${value}"`);
  writeFileSync(
    file("sshd_config"),
    `ListenAddress 127.0.0.1:${port}
HostKey ${file("host")}
AuthorizedKeysFile ${file("user.pub")}
AuthenticationMethods publickey
PidFile none
PermitUserRC no
StrictModes no
SetEnv ${variables.join(" ")}
`,
  );
  const sshd = machine.run(await which("sshd"), ["-D", "-e", "-f", file("sshd_config")]);
  let log = "";
  sshd.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await expect.poll(() => log).toContain("Server listening");

  const sockets: Socket[] = [];
  const relay = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  writeFileSync(
    file("ssh_config"),
    `Host box
HostName 127.0.0.1
Port ${await listen(relay)}
User ${userInfo().username}
IdentityFile ${file("user")}
IdentitiesOnly yes
UserKnownHostsFile ${file("known_hosts")}
StrictHostKeyChecking accept-new
BatchMode yes
`,
  );

  function dropConnections(): void {
    for (const socket of sockets) socket.destroy();
  }
  function stop(): void {
    relay.close();
    dropConnections();
    sshd.kill();
  }
  onTestFinished(stop);
  return {
    ssh: ["ssh", "-F", file("ssh_config"), "box"],
    connections: () => sockets.length / 2,
    dropConnections,
    stop,
  };
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}
