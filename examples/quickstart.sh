#!/bin/sh
# A whole two-leg handoff with no model, in a home that is removed afterwards.
set -eu
. "$(dirname "$0")/setup.sh"
Q2C_HOME=$(mktemp -d)
export Q2C_HOME
trap 'rm -rf "$Q2C_HOME"' EXIT

q2c sessions create --adapter loopback --role sender --label author
q2c sessions create --adapter loopback --label reviewer
q2c send --from author --to reviewer --request-id hello --payload "Please review the parser."
q2c trace hello
