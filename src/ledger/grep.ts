import { readdirSync, readFileSync } from "node:fs";
import { fileKey } from "../protocol/ids";
import { unless } from "../support/errno";
import { FILES } from "./handoff";
import type { Home } from "./home";
import type { Row } from "./row";

/** A test for handoffs whose id, question or answer holds some text, in any case. */
export function holdsText(home: Home, wanted: string): (row: Required<Row>) => boolean {
  const lower = wanted.toLowerCase();
  const holds = (text: string | undefined): boolean => text?.toLowerCase().includes(lower) === true;
  return ({ id, subject }) => {
    if (holds(id) || holds(subject)) return true;
    const directory = home.path("handoffs", fileKey(id));
    // The logs are not read, which would take several times as long. A purge may take the files away meanwhile.
    const read = (name: string): string | undefined =>
      unless(["ENOENT"], () => readFileSync(`${directory}/${name}`, "utf8"));
    const replies = (): string[] =>
      (unless(["ENOENT"], () => readdirSync(directory)) ?? []).filter((name) => /^(?!result).+\.reply$/.test(name));
    return (
      holds(read(FILES.payload)) ||
      replies().some((name) => holds(read(name)?.replace(/Q2C-BIND: \w+(?:\s+ACKED)?/g, "")))
    );
  };
}
