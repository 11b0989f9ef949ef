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

for directory in . old; do (
  cd "$directory"
  cmp -s package-lock.json node_modules/.installed-lock && exit
  # Whether npm runs install scripts depends on its version, so run by name those that put a binary in place.
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
  (cd node_modules/@anthropic-ai/claude-code && node install.cjs)
  [ "$directory" = old ] || (cd node_modules/opencode-ai && node postinstall.mjs)
  cp package-lock.json node_modules/.installed-lock
); done

# Qwen Code needs Node 22.
node22=node_modules/.node22
if [ ! -x "$node22/bin/node" ]; then
  if node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)'; then
    mkdir -p "$node22/bin" && ln -sf "$(node -p process.execPath)" "$node22/bin/node"
  elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$PWD/$node22" --channel conda-forge nodejs=22
  else
    echo "Qwen Code needs Node 22: run this with that Node, or install micromamba" >&2
    exit 1
  fi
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
