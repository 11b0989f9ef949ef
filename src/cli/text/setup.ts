import type { AdapterList } from "../../api/adapters";
import type { Diagnosis } from "../../api/doctor";
import type { Trial } from "../../api/trial";
import { spendingText } from "../../trace/work-text";
import { color, duration, fields, lines, paintState, plural, safe, sections, table, wrap } from "./style";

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
  payloads_suspected: suspected,
  live,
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
  return sections(
    lines(
      check(home_writable, `q2c ${q2c}, home ${safe(home)}${home_writable ? "" : " (not writable)"}`),
      check(true, `Settings: ${safe(config.source)}`),
      ...secret_scan.map((finding) => check(false, safe(finding))),
      ...Object.values(adapters).map(({ upgrade }) => upgrade && warn(upgrade)),
      config.unknown_keys.length > 0 && warn(`Unknown settings, ignored: ${safe(config.unknown_keys.join(", "))}`),
      check(
        problems.length === 0,
        ledger.state === "ABSENT"
          ? "Nothing is stored yet"
          : `Read ${plural(checked.handoffs, "handoff")} and ${plural(checked.events, "event")}: ${plural(problems.length, "problem")}`,
      ),
      suspected.length > 0 &&
        warn(`${plural(suspected.length, "stored payload")} may hold a secret, such as that of ${suspected[0]}`),
    ),
    table(["AGENT", "FOUND", "LOGIN", "DETAIL"], agents, [3]),
    ...Object.entries(live ?? {}).map(([name, trial]) => lines(check(trial.ok, safe(name)), trialText(trial))),
    live && Object.keys(live).length === 0 && check(false, "No agent is installed, so none was tried"),
    ...problems
      .slice(0, PROBLEMS_SHOWN)
      .map(({ problem, mend }) => lines(check(false, safe(problem)), `  ${wrap(`To mend it, ${safe(mend)}`, 2)}`)),
    problems.length > PROBLEMS_SHOWN &&
      `There are ${problems.length - PROBLEMS_SHOWN} more; --format json lists them all.`,
  );
}

function trialText({ turns, remembered, error }: Trial): string {
  const rows = turns.map((turn, index): [string, string] => {
    const gates = Object.entries(turn.gates).map(
      ([gate, result]) => `${{ passed: "✓", failed: "✗", not_reached: "-" }[result]}${gate}`,
    );
    const figures = [paintState(turn.state), duration(1000 * turn.seconds), spendingText(turn)]
      .filter(Boolean)
      .join(", ");
    return [index === 0 ? "Handoff" : "Follow-up", lines(figures, gates.join(" "), turn.why && safe(turn.why))];
  });
  const memory =
    turns[1]?.state === "ACKED"
      ? remembered
        ? "it remembered the first turn"
        : "it did not remember the first turn"
      : undefined;
  return fields([...rows, ["Memory", memory], ["Refused", error && safe(error)]], 2);
}
