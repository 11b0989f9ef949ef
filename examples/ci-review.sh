#!/bin/sh
# A CI step: starts a review, runs the tests while the reviewer works, then collects it.
# Usage: Q2C_LIVE=1 REVIEWER=codex ci-review.sh npm test    The default reviewer, loopback, needs no model.
set -eu
. "$(dirname "$0")/setup.sh"
id=ci-$(git rev-parse HEAD)

# A step that is run again with the same Q2C_HOME finds the first review; 1 means that one had failed.
q2c send --to "${REVIEWER:-loopback}" --request-id "$id" --commit HEAD --expires 30m --detach \
  --payload "Review this commit. List only real bugs." >/dev/null || [ $? = 1 ]

status=0
"$@" || status=$?

# The tests decide the step. q2c proves that the review arrived, not that it was favourable.
q2c send --join "$id" --timeout 30m --reply || q2c trace "$id" --format text
exit "$status"
