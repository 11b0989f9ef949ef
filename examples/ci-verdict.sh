#!/bin/sh
# A CI step that fails when the reviewer says so. The verdict is JSON, checked against verdict.schema.json.
# Usage: Q2C_LIVE=1 ci-verdict.sh codex origin/main
set -eu
. "$(dirname "$0")/setup.sh"

# If no answer of that shape arrives, q2c's own exit code ends the step.
answer=$(q2c send --to "$1" --base "$2" --schema "$(dirname "$0")/verdict.schema.json" --expires 20m --timeout 21m \
  --payload "Review this change. Fail it only for a real bug." --reply)

printf %s "$answer" | node -e '
  const { verdict, findings = [] } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
  for (const { file, line, problem } of findings) console.log(`${file}${line ? `:${line}` : ""}: ${problem}`);
  process.exitCode = verdict === "pass" ? 0 : 10;
'
