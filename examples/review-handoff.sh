#!/bin/sh
# Hands the current repository's last commit and its diff to a reviewer, and branches on q2c's exit code.
# Usage: review-handoff.sh [session or adapter]    The default, loopback, needs no model.
set -eu
. "$(dirname "$0")/setup.sh"
reviewer=${1:-loopback}

id=review-$(git rev-parse HEAD)-$(printf %s "$reviewer" | tr -c 'A-Za-z0-9' -)

# With a fixed id, running this again waits for the same review and does not pay for another.
status=0
q2c send --to "$reviewer" --request-id "$id" --type review-request --commit HEAD \
  --payload "Review this commit. List only real bugs." --reply || status=$?

case $status in
  0) echo "The review above is the reviewer's verified reply." >&2 ;;
  1) echo "No reply, or none yet. See: q2c trace $id" >&2 ;;
  2) echo "Refused, and nothing ran. Fix the command and run it again." >&2 ;;
  3) echo "q2c's records cannot be read. See: q2c doctor" >&2 ;;
esac
exit "$status"
