import { randomBytes } from "node:crypto";
import { appendFileSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { sealLines } from "../../src/ledger/journal";
import { fileKey } from "../../src/protocol/ids";
import { ROOT, type Sandbox } from "../../tests/harness/sandbox";
import { type Doors, type Ways, withDoors } from "./doors";
import { medians, ms, q2c, row } from "./measure";
import { makeRepository } from "./repository";

const ASK = { to: "inproc", payload: "x" };
const MIB = 2 ** 20;

interface Case {
  unit: string;
  sizes: [number, number];
  /** Prepares the sandbox and returns the work to time, by name. */
  setUp(box: Sandbox, doors: Doors, size: number): Promise<Record<string, Ways>>;
}

function prose(mebibytes: number): string {
  const page = readFileSync(join(ROOT, "ARCHITECTURE.md"), "utf8").replace(/[^\n -~]/g, "");
  return Buffer.alloc(Math.floor(mebibytes * MIB), page).toString();
}

const CASES: Case[] = [
  {
    unit: "MiB of text",
    sizes: [1.6, 16],
    async setUp(box, { library, send }, size) {
      const payload = prose(size);
      box.write("text", payload);
      await library.send({ ...ASK, payload, requestId: "r1" });
      const [cli, inLibrary] = send({ to: "inproc", payloadFile: "text" });
      return {
        "`send --payload-file`": [cli, inLibrary],
        "`send --attach`": send({ ...ASK, attach: ["text"] }),
        "`send --context`": send({ ...ASK, context: ["r1"] }),
        "`inspect`": [q2c(box, "inspect r1"), () => library.inspect("r1")],
      };
    },
  },
  {
    unit: "MiB of JSON reply",
    sizes: [1.5, 15],
    async setUp(box, { library, send, join }, size) {
      box.agent(
        `reply(JSON.stringify(Array(${Math.floor((size * MIB) / 36)}).fill({ line: 7, note: 'some *界* text' })))`,
      );
      box.write("schema", JSON.stringify({ type: "array", items: { type: "object", required: ["line", "note"] } }));
      await library.send({ to: "qoder", payload: "x", requestId: "r1" });
      const [cli, inLibrary] = send({ to: "qoder", payload: "x", schema: "schema" });
      return { "`send --schema`": [cli, inLibrary], "`send --join`": join("r1") };
    },
  },
  {
    unit: "changed files",
    sizes: [500, 5000],
    async setUp(box, { send }, size) {
      await makeRepository(box, size, size);
      return { "`send --diff`": send({ ...ASK, diff: true }), "`send --commit`": send({ ...ASK, commit: "HEAD" }) };
    },
  },
  {
    unit: "tool calls",
    sizes: [5000, 50_000],
    async setUp(box, { library, send, trace }, size) {
      const call = "{ id: 'c' + i, type: 'command_execution', command: 'npm test ' + i, exit_code: 0 }";
      box.agent(
        `print({ type: 'thread.started', thread_id: require('crypto').randomUUID() }); print({ type: 'turn.started' });
        for (let i = 0; i < ${size}; i++) print({ type: 'item.completed', item: ${call} });
        print({ type: 'item.completed', item: { id: 'm', type: 'agent_message', text: 'done\\n' + bind } });
        print({ type: 'turn.completed' })`,
        "codex",
      );
      await library.send({ to: "codex", payload: "x", requestId: "r1" });
      return { "`send`": send({ to: "codex", payload: "x" }), "`trace`": trace("r1") };
    },
  },
  {
    unit: "receivers",
    sizes: [4, 40],
    async setUp(_box, { library, send }, size) {
      const to = Array.from({ length: size }, (_, index) => `agent-${index}`);
      for (const label of to) await library.sessions.create({ adapter: "inproc", label });
      const [cli, inLibrary] = send({ to, payload: "x" });
      return { "`send`": [cli, inLibrary] };
    },
  },
  {
    unit: "GB of artifact",
    sizes: [0.4, 4],
    async setUp(box, { send }, size) {
      truncateSync(box.write("big", ""), size * 1e9);
      return { "`send`": send({ ...ASK, artifact: ["file=big"] }) };
    },
  },
  {
    unit: "files in an evidence package",
    sizes: [5000, 50_000],
    async setUp(box, { send }, size) {
      for (let index = 0; index < size; index++) box.write(`pack/${index % 200}/${index}`, randomBytes(200));
      return { "`send`": send({ ...ASK, artifact: ["evidence_package=pack"] }) };
    },
  },
  {
    unit: "sessions with an open handoff",
    sizes: [500, 5000],
    async setUp(box, { library, send, list }, size) {
      await library.sendBatch({ batch: Array(size).fill({ receiver: "inproc", payload: "x" }), wait: false, jobs: 16 });
      await box.session("inproc", "label");
      return {
        "`sessions list`": [q2c(box, "sessions list"), () => library.sessions.list()],
        "`send --to LABEL`": send({ to: "label", payload: "x" }),
        "`list`": list(),
      };
    },
  },
  {
    unit: "events",
    sizes: [10_000, 100_000],
    async setUp(box, { library, trace }, size) {
      await library.send({ ...ASK, requestId: "r1" });
      const log = join(box.home, "store/handoffs", fileKey("r1"), "events.jsonl");
      const last = JSON.parse(readFileSync(log, "utf8").trim().split("\n").at(-1) ?? "");
      const event = { at: last.at, request_id: "r1", leg: "result", ev: "duplicate_suppressed" };
      appendFileSync(log, sealLines(Array(size).fill(event), last).text);
      return { "`trace`": trace("r1") };
    },
  },
];

/** Large inputs, each at two sizes ten times apart, through each interface that offers the feature. */
export async function wide(): Promise<void> {
  console.log();
  row("Work", "Command line", "Library", "MCP");
  row("---", "---", "---", "---");
  for (const { unit, sizes, setUp } of CASES) {
    const times = new Map<string, number[][]>();
    for (const size of sizes) {
      await withDoors(
        async (box, doors) => {
          for (const [name, ways] of Object.entries(await setUp(box, doors, size)))
            times.set(name, [...(times.get(name) ?? []), await medians(ways, 3, 1)]);
        },
        ["qoder", "codex"],
      );
    }
    for (const [name, [small, large]] of times) {
      const cells = [0, 1, 2].map((way) => (way in small ? `${ms(small[way])}, ${ms(large[way])}` : ""));
      row(`${name}, ${sizes.map((size) => size.toLocaleString("en")).join(" and ")} ${unit}`, ...cells);
    }
  }
}
