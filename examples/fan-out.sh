#!/bin/sh
# Asks three agents one question at once, and prints each answer. Exits 0 only if all three answered.
# Usage: Q2C_LIVE=1 fan-out.sh "question" codex claude gemini    With no agents named, it needs no model.
set -eu
. "$(dirname "$0")/setup.sh"
question=${1:-What is the riskiest part of this repository?}
[ $# -gt 1 ] && shift || set -- loopback loopback inproc
run=fan-out-$$-$(date +%s)

# JSON.stringify keeps quotes and line breaks in the question from breaking the batch.
status=0
node -e '
  const [run, payload, ...agents] = process.argv.slice(1);
  agents.forEach((receiver, index) => console.log(JSON.stringify({ receiver, payload, request_id: `${run}-${index + 1}` })));
' -- "$run" "$question" "$@" | q2c send --batch - --jobs $# >/dev/null || status=$?
[ "$status" -le 1 ] || exit "$status"

index=0
for agent in "$@"; do
  index=$((index + 1))
  echo "== $agent"
  q2c inspect "$run-$index" --reply || :
done
exit "$status"
