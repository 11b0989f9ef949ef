// Asks a question and follows it up, through the library.
// Usage: Q2C_LIVE=1 node library.mjs codex    The default agent, loopback, needs no model.
import { openQ2c } from "q2c";

const q2c = await openQ2c();

async function ask(to, payload) {
  const report = await q2c.send({ to, payload, expires: "10m" });
  if (report.state !== "ACKED") throw new Error(`${report.request_id} is ${report.state}: ${report.why}`);
  console.log(report.reply);
  return report;
}

const first = await ask(process.argv[2] ?? "loopback", "Which file here is the riskiest?");
await ask(first.request_id, "How would you test it?");
