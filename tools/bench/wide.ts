import { randomBytes } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { sealLines } from "../../src/ledger/journal";
import { fileKey } from "../../src/protocol/ids";
import { ROOT, type Sandbox } from "../../tests/harness/sandbox";
import { inSandbox, medians, ms, q2c, row } from "./measure";

const SEND = "send --to inproc --payload x";
const MIB = 2 ** 20;

interface Case {
  unit: string;
  sizes: [number, number];
  /** Prepares the sandbox and returns the commands to time, by name. */
  setUp(box: Sandbox, size: number): Promise<Record<string, string>>;
}

const formats = (verb: string, names: string[]): Record<string, string> =>
  Object.fromEntries(
    names.map((format) => [`${verb.replace(" r1", "")} --format ${format}`, `${verb} --format ${format}`]),
  );

const CASES: Case[] = [
  {
    unit: "MiB of payload",
    sizes: [1.6, 16],
    async setUp(box, size) {
      const sources = readdirSync(join(ROOT, "src/transport")).map((name) =>
        readFileSync(join(ROOT, "src/transport", name), "latin1"),
      );
      box.write("payload", Buffer.alloc(Math.floor(size * MIB), sources.join("").replace(/[^\n -~]/g, "")));
      await q2c(box, "send --to inproc --payload-file payload --request-id r1")();
      return {
        send: "send --to inproc --payload-file payload",
        ...formats("inspect r1", ["json", "text"]),
        trace: "trace r1",
      };
    },
  },
  {
    unit: "MiB of reply",
    sizes: [1.6, 16],
    async setUp(box, size) {
      box.agent(`reply('A line of the *answer*, with some 界.\\n'.repeat(${Math.floor((size * MIB) / 40)}))`);
      await q2c(box, "send --to qoder --payload x --request-id r1")();
      return { ...formats("send --join r1", ["json", "text"]), "inspect --reply": "inspect r1 --reply" };
    },
  },
  {
    unit: "GB of artifact",
    sizes: [1, 10],
    async setUp(box, size) {
      truncateSync(box.write("big", ""), size * 1e9);
      return { send: `${SEND} --artifact file=big` };
    },
  },
  {
    unit: "files in an evidence package",
    sizes: [20_000, 200_000],
    async setUp(box, size) {
      for (let index = 0; index < size; index++) box.write(`pack/${index % 200}/${index}`, randomBytes(200));
      return { send: `${SEND} --artifact evidence_package=pack` };
    },
  },
  {
    unit: "sessions",
    sizes: [1000, 10_000],
    async setUp(box, size) {
      box.write("batch", '{"receiver":"inproc","payload":"x"}\n'.repeat(size));
      await q2c(box, "send --batch batch --no-wait --jobs 16")();
      await box.session("inproc", "label");
      return {
        ...formats("sessions list", ["json", "text"]),
        "send --to label": "send --to label --payload x",
        "list (all open)": "list",
      };
    },
  },
  {
    unit: "events in a trace",
    sizes: [10_000, 100_000],
    async setUp(box, size) {
      await q2c(box, `${SEND} --request-id r1`)();
      const log = join(box.home, "store/handoffs", fileKey("r1"), "events.jsonl");
      const last = JSON.parse(readFileSync(log, "utf8").trim().split("\n").at(-1) ?? "");
      appendFileSync(
        log,
        sealLines(Array(size).fill({ at: last.at, request_id: "r1", leg: "result", ev: "duplicate_suppressed" }), last)
          .text,
      );
      return formats("trace r1", ["json", "text", "jsonl", "mermaid", "otlp"]);
    },
  },
];

/** Large inputs, each at two sizes ten times apart. */
export async function wide(): Promise<void> {
  for (const { unit, sizes, setUp } of CASES) {
    const times = new Map<string, string[]>();
    for (const size of sizes) {
      await inSandbox(async (box) => {
        for (const [name, line] of Object.entries(await setUp(box, size))) {
          const [median] = await medians([q2c(box, line)], 3, size === sizes[0] ? 1 : 0);
          times.set(name, [...(times.get(name) ?? []), ms(median)]);
        }
      });
    }
    for (const [name, pair] of times)
      row(
        `\`${name}\`, ${sizes.map((size) => size.toLocaleString("en")).join(" and ")} ${unit}`,
        pair.join(" and "),
        "",
        "",
      );
  }
}
