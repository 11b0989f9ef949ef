import { createHash } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

// bin/q2c keeps a code cache for each of these.
const JOBS =
  "--batch send list inspect trace retry-delivery cancel sessions init adapters doctor version recover expire driver loopback acp-client";

const { outputFiles } = buildSync({
  entryPoints: ["src/main.ts"],
  bundle: true,
  write: false,
  platform: "node",
  target: "node20.17",
  format: "cjs",
  // jsonc-parser's `main` is a UMD file whose imports cannot be bundled.
  mainFields: ["module", "main"],
  minify: true,
  legalComments: "inline",
  supported: { "dynamic-import": false },
  banner: { js: '(function (module, require, __filename, __dirname) {"use strict";' },
  footer: { js: "})" },
});

// esbuild leaves regular expressions as they are; an escape means the same in them.
const code = outputFiles[0].text.replace(
  /[^\0-\x7f]/g,
  (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
);
const digest = createHash("sha256").update(code).digest("hex").slice(0, 16);
mkdirSync("dist", { recursive: true });
writeFileSync(`dist/q2c.js.${process.pid}`, `// ${digest} ${JOBS}\n${code}`);
renameSync(`dist/q2c.js.${process.pid}`, "dist/q2c.js");
