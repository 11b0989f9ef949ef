// Each program is bundled by itself into dist/<name>/, so that none loads another's code.
import { rmSync } from "node:fs";
import { build } from "rolldown";
import license from "rollup-plugin-license";

/** Files that are needed together are kept together, because each file costs a little at start-up. */
const CLI_CHUNKS = [
  { name: "base", tags: ["$initial"] },
  { name: "reading", test: /src\/(api\/(call|options|snapshot|trace|inspect)|cli\/verbs\/(trace|inspect))\.ts/ },
  { name: "execa", test: /node_modules\/execa\// },
  { name: "driving", test: /src\/(api\/(send|wait)|cli\/verbs\/send)\.ts/ },
];

function program(name, input, groups = []) {
  return {
    input: { main: input },
    platform: "node",
    // An import that is lazy for one program's sake may be needless in another.
    checks: { ineffectiveDynamicImport: false },
    // jsonc-parser's `main` is a UMD file whose imports cannot be bundled.
    resolve: { mainFields: ["module", "main"] },
    // A table of signals that execa never reads takes a millisecond to build.
    treeshake: { manualPureFunctions: ["getSignalsByNumber"] },
    transform: { target: "node20.17" },
    plugins: [license({ thirdParty: { multipleVersions: true, output: `dist/${name}/THIRD-PARTY-NOTICES.txt` } })],
    output: {
      dir: `dist/${name}`,
      format: "cjs",
      entryFileNames: "[name].cjs",
      chunkFileNames: "[name].cjs",
      codeSplitting: { groups },
      dynamicImportInCjs: false,
      // V8 keeps an ASCII source at one byte a character, and need not decode it.
      minify: { compress: true, mangle: true, codegen: { removeWhitespace: true, asciiOnly: true } },
      sourcemap: true,
      sourcemapExcludeSources: true,
    },
  };
}

rmSync("dist", { recursive: true, force: true });
await build([
  program("cli", "src/cli/main.ts", CLI_CHUNKS),
  program("library", "src/index.ts"),
  program("mcp", "src/mcp/server.ts"),
  ...["driver", "loopback", "acp-client"].map((name) => program(name, `src/cli/children/${name}.ts`)),
]);
