import type { AdapterList } from "../../api/adapters";
import type { Diagnosis } from "../../api/doctor";
import { color, fields, lines, plural, safe, sections, table, wrap } from "./style";

const PROBLEMS_SHOWN = 20;

export function adaptersText({ adapters }: AdapterList): string {
  return sections(
    ...adapters.map(({ name, live, enforces_read, verified, limits }) =>
      lines(
        `${color.bold(safe(name))}  ${color.dim([live ? "needs Q2C_LIVE=1" : "free", enforces_read ? "can be read-only" : "cannot be read-only"].join(", "))}`,
        fields(
          [
            ["Tested with", verified],
            ["Limits", limits.join("\n")],
          ],
          2,
        ),
      ),
    ),
  );
}

export function doctorText({
  home,
  q2c,
  home_writable,
  config,
  ledger,
  checked,
  problems,
  adapters,
  secret_scan,
}: Diagnosis): string {
  const check = (good: boolean, text: string): string => wrap(`${good ? color.green("✓") : color.red("✗")} ${text}`, 2);
  const warn = (text: string): string => wrap(`${color.yellow("!")} ${text}`, 2);
  const paint = { READY: color.green, UNAVAILABLE: color.red, UNKNOWN: color.dim };
  const agents = Object.entries(adapters).map(([name, { found, version, credential, credential_detail }]) => [
    safe(name),
    found ? safe(version) || "yes" : color.dim("no"),
    paint[credential](credential),
    safe(credential_detail),
  ]);
  const suspected = secret_scan.payloads_suspected;
  return sections(
    lines(
      check(home_writable, `q2c ${q2c}, home ${safe(home)}${home_writable ? "" : " (not writable)"}`),
      check(true, `Settings: ${safe(config.source)}`),
      config.unknown_keys.length > 0 && warn(`Unknown settings, ignored: ${safe(config.unknown_keys.join(", "))}`),
      check(
        problems.length === 0,
        ledger === "ABSENT"
          ? "Nothing is stored yet"
          : `Read ${plural(checked.handoffs, "handoff")} and ${plural(checked.events, "event")}: ${plural(problems.length, "problem")}`,
      ),
      suspected.length > 0 &&
        warn(`${plural(suspected.length, "stored payload")} may hold a secret, such as that of ${suspected[0]}`),
    ),
    table(["AGENT", "FOUND", "LOGIN", "DETAIL"], agents, [3]),
    ...problems
      .slice(0, PROBLEMS_SHOWN)
      .map(({ problem, mend }) => lines(check(false, safe(problem)), `  ${wrap(`To mend it, ${safe(mend)}`, 2)}`)),
    problems.length > PROBLEMS_SHOWN &&
      `There are ${problems.length - PROBLEMS_SHOWN} more; --format json lists them all.`,
  );
}
