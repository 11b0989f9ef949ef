import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { build, type Plugin } from "esbuild";

/** A piece of the program, split off where the source has an `import()`. */
export interface Chunk {
  name: string;
  /** The module whose `import()` gives this chunk. */
  entry?: string;
  imports: string[];
  /** A function that runs the chunk and returns its exports. */
  factory: string;
}

const ACP_CLIENT = "src/adapters/acp/client.ts";

/** The ACP client is a process of its own. Built apart, its SDK's use of zod does not weigh on the rest. */
const acpClientApart: Plugin = {
  name: "acp-client-apart",
  setup: ({ onResolve }) => onResolve({ filter: /\/acp\/client$/ }, () => ({ path: "./client.js", external: true })),
};

/** Libraries that load a slow built-in module for a function that q2c never makes them call. */
const UNUSED_BUILTINS = [
  { library: "/commander/", builtin: "node:child_process", name: "spawn" },
  { library: "/isexe/", builtin: "node:fs/promises", name: "stat" },
  { library: "/execa/", builtin: "node:v8", name: "serialize" },
];

const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ importer, path }) => {
      const unused = UNUSED_BUILTINS.find(({ library, builtin }) => builtin === path && importer.includes(library));
      return unused && { path: unused.name, namespace: "lazy", pluginData: unused };
    });
    onLoad({ filter: /./, namespace: "lazy" }, ({ pluginData: { builtin, name } }) => ({
      contents: `export const ${name} = (...args) => process.getBuiltinModule("${builtin}").${name}(...args);`,
    }));
  },
};

/** human-signals spends 2 ms on a table that execa never reads. Marked pure, it is shaken out. */
const unusedSignalTable: Plugin = {
  name: "unused-signal-table",
  setup: ({ onLoad }) =>
    onLoad({ filter: /human-signals.*main\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace("=getSignalsByNumber()", "=/*@__PURE__*/getSignalsByNumber()"),
    })),
};

export async function buildChunks(): Promise<Chunk[]> {
  const programs = await Promise.all([
    split("src/main.ts", "m", [acpClientApart, lazyBuiltins, unusedSignalTable]),
    split(ACP_CLIENT, "a", []),
  ]);
  return programs.flat();
}

async function split(entryPoint: string, prefix: string, plugins: Plugin[]): Promise<Chunk[]> {
  const { outputFiles, metafile } = await build({
    entryPoints: [entryPoint],
    plugins,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.17",
    // jsonc-parser's `main` is a UMD file whose imports cannot be bundled.
    mainFields: ["module", "main"],
    minify: true,
    legalComments: "eof",
    chunkNames: `${prefix}[hash]`,
    outdir: "dist",
    write: false,
    metafile: true,
  });
  return Object.entries(metafile.outputs).map(([path, { entryPoint: entry, imports }]) => ({
    name: basename(path, ".js"),
    entry,
    imports: imports
      .filter(({ kind, external }) => kind === "import-statement" && !external)
      .map((needed) => basename(needed.path, ".js")),
    factory: toFactory(outputFiles.find((file) => file.path === resolve(path))?.text ?? ""),
  }));
}

/**
 * Node cannot give a code cache to ES modules, and esbuild splits nothing else, so its imports and exports become calls.
 * Chunks never import in a cycle, so copying a binding is as good as a live one.
 */
function toFactory(module: string): string {
  const source = (path: string): string =>
    path.startsWith("./") ? `$load("${basename(path, ".js")}")` : `require("${path}")`;
  const pairs = (list: string, format: (from: string, to: string) => string): string =>
    list
      .split(",")
      .filter(Boolean)
      .map((item) => item.split(" as "))
      .map(([from, to = from]) => format(from, to))
      .join(",");
  let exported = "";
  const code = module
    .replace(/\bimport ?(?:\* ?as )?([\w$]+)?,?(?:\{([\w$ ,]*)\})? ?from"([^"]+)";/g, (_, whole, named, path) => {
      const targets = [whole, named && `{${pairs(named, (from, to) => `${from}:${to}`)}}`].filter(Boolean);
      return targets.map((target) => `const ${target}=${source(path)};`).join("");
    })
    .replace(/\bimport"([^"]+)";/g, (_, path) => `${source(path)};`)
    .replace(/\bimport\("([^"]+)"\)/g, (_, path) => `(async()=>${source(path)})()`)
    .replace(/\bexport\{([\w$ ,]*)\};/, (_, list) => {
      exported = pairs(list, (from, to) => `${to}:${from}`);
      return "";
    })
    .replace(/\bexport default /, () => {
      exported = "default:$default";
      return "const $default=";
    });
  const factory = `function($load,require,__filename,__dirname){${code}\nreturn{${exported}}}`;
  // Throws on any module syntax that the rewriting missed.
  new Function(`"use strict";(${factory})`);
  return factory;
}
