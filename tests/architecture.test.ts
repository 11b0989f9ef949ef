import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, sandbox } from "./harness";

/** Lowest first. A folder may import only from those before it. */
const LAYERS =
  "support protocol security ack-gate handoff trace config process artifacts adapters ledger sessions transport import api mcp cli".split(
    " ",
  );
const ONLY_THROUGH_API = ["transport", "ledger", "sessions", "process"];

const files = readdirSync(join(ROOT, "src"), { recursive: true })
  .map(String)
  .filter((name) => name.endsWith(".ts") && name.includes("/"))
  .map((name) => ({ name, layer: name.split("/")[0], text: readFileSync(join(ROOT, "src", name), "utf8") }));

const imports = files.flatMap(({ name, layer, text }) =>
  [...text.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, path]) => ({
    name,
    layer,
    path,
    target: path.startsWith(".") ? join(dirname(name), path).split("/")[0] : undefined,
  })),
);
const offenders = (isWrong) => imports.filter(isWrong).map(({ name, path }) => `${name} imports ${path}`);

test("every folder has a place in the order, and imports point down it", () => {
  expect(new Set(files.map(({ layer }) => layer))).toEqual(new Set(LAYERS));
  expect(offenders(({ layer, target }) => LAYERS.indexOf(target) > LAYERS.indexOf(layer))).toEqual([]);
});

const DOORS = ["cli", "mcp"];

test("the command line and the MCP server reach what is stored and what runs only through the api", () => {
  expect(offenders(({ layer, target }) => DOORS.includes(layer) && ONLY_THROUGH_API.includes(target))).toEqual([]);
});

test("the model, the gates and the views touch no file and no process", () => {
  const isImpure = ({ path }) => /^(node:(fs|child_process)|execa)|support\/durable/.test(path);
  expect(offenders((found) => ["handoff", "ack-gate", "trace"].includes(found.layer) && isImpure(found))).toEqual([]);
});

test("below the command line, only the library's defaults use the process's own state", () => {
  const state =
    /(?<!")\bprocess\.(env|cwd|chdir|exit|exitCode|on|once|argv|stdin|stdout|stderr|umask)\b|\bconsole\.|\bhomedir\(/;
  expect(files.filter(({ layer, text }) => !DOORS.includes(layer) && state.test(text)).map(({ name }) => name)).toEqual(
    ["api/location.ts"],
  );
});

test("a misspelt event is a type error, when it is written and when it is read", () => {
  const box = sandbox();
  const check = (name) => {
    box.write(
      "check.ts",
      `import type { NewEvent, TraceEvent } from "${ROOT}/src/handoff/events";
       export const written: NewEvent = { ev: "${name}", attempt: 1, note: "" };
       export const read = (event: TraceEvent) => event.ev === "${name}";`,
    );
    const typeRoots = [join(ROOT, "node_modules/@types")];
    box.write(
      "tsconfig.json",
      JSON.stringify({ extends: join(ROOT, "tsconfig.json"), compilerOptions: { typeRoots }, include: ["check.ts"] }),
    );
    const { stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), ["--pretty", "false"], {
      cwd: box.work,
      encoding: "utf8",
    });
    return stdout.match(/^\S+\(\d+/gm) ?? [];
  };
  expect([check("stopping"), check("stoping")]).toEqual([[], ["check.ts(2", "check.ts(3"]]);
});
