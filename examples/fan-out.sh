#!/bin/sh
# Asks several agents one question at once, and prints each answer under its name. Exits 0 only if all answered.
# Usage: Q2C_LIVE=1 fan-out.sh "question" codex claude gemini    With no agents named, it needs no model.
set -eu
. "$(dirname "$0")/setup.sh"
question=${1:-What is the riskiest part of this repository?}
[ $# -gt 1 ] && shift || set -- loopback inproc

for agent in "$@"; do
  set -- "$@" --to "$agent"
  shift
done
q2c send "$@" --payload "$question" --reply
