#!/bin/sh
# Installs the pinned agent CLIs, builds q2c, and runs a command where only loopback can be reached. Linux only.
set -eu
cd "$(dirname "$0")"
PATH=$PATH:/usr/sbin:/sbin

for program in unshare setpriv ip tmux rg ssh sshd; do
  command -v "$program" >/dev/null && continue
  echo "$program is missing; on Debian: apt-get install util-linux iproute2 tmux ripgrep openssh-client openssh-server" >&2
  exit 1
done

if ! cmp -s package-lock.json node_modules/.installed-lock; then
  # Whether npm runs install scripts depends on its version, so run by name the two that put a binary in place.
  npm ci --ignore-scripts --no-audit --no-fund
  (cd node_modules/@anthropic-ai/claude-code && node install.cjs)
  (cd node_modules/opencode-ai && node postinstall.mjs)
  cp package-lock.json node_modules/.installed-lock
fi

cd ../..
[ -d node_modules ] || npm ci
npm run --silent build:code

if [ "$(id -u)" = 0 ]; then
  mkdir -p /run/sshd
  as_user=
else
  as_user="--map-current-user --keep-caps"
fi

# The network namespace has only loopback, and no process outlives the process namespace. The shell stays as its
# first process, to reap orphans. Codex's sandbox refuses to start with inherited capabilities.
exec unshare $as_user --net --pid --mount-proc --kill-child sh -c '
  ip link set lo up || exit
  Q2C_VENDOR_NAMESPACE=1 setpriv --inh-caps=-all --ambient-caps=-all "$@"
  exit $?
' sh "$@"
