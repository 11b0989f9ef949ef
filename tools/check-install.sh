#!/bin/sh
# Installs the committed q2c outside the checkout by every route the README gives. Each copy must reach ACKED.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CACHE_HOME="$scratch/cache" npm_config_audit=false npm_config_fund=false npm_config_loglevel=error

# Runs the given q2c in a new directory with a new home.
check() {
  route=$1
  shift
  Q2C_HOME="$scratch/home-$route" "$@" send --to loopback --payload hello | grep -q '"state":"ACKED"'
  echo "ok: $route"
}

project() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  echo '{"private":true}' >package.json
}

git clone --quiet "$checkout" "$scratch/clone"
cd "$scratch/clone"
sh examples/quickstart.sh | grep -q '"state_now":"ACKED"'
echo "ok: quickstart in a fresh clone"

# The README's first shell block is its install.
awk '/^```sh$/ { inside = 1; next } inside && /^```$/ { exit } inside' README.md >"$scratch/install.sh"
npm_config_prefix="$scratch/prefix" sh -e "$scratch/install.sh" >/dev/null
tarball=$(ls "$PWD"/q2c-*.tgz)

project global
check global-tarball "$scratch/prefix/bin/q2c"
HOME="$scratch/user" CLAUDE_CONFIG_DIR='' Q2C_HOME='' "$scratch/prefix/bin/q2c" init --skill claude | grep -q '"installed":true'

project from-tarball
npm install "$tarball" >/dev/null
check tarball npx --no-install q2c
[ "$(ls node_modules)" = q2c ]
grep -q '^Name: commander' node_modules/q2c/dist/cli/THIRD-PARTY-NOTICES.txt

# One program, as a module and as CommonJS. It must pass the type checker with no other package's types.
cat >use.mts <<'PROGRAM'
import { openQ2c } from "q2c";
openQ2c({ home: "home" }).then(async (q2c) => {
  const { request_id } = await q2c.send({ to: "loopback", payload: "hello" });
  console.log((await q2c.trace(request_id)).state_now);
  // @ts-expect-error The options are typed.
  await q2c.send({ to: 1, payload: "hello" }).catch((error) => console.log(error.code));
});
PROGRAM
cp use.mts use.cts
"$checkout/node_modules/.bin/tsc" --strict --module nodenext --target es2022 use.mts use.cts
for program in use.mjs use.cjs; do
  [ "$(node "$program" | xargs)" = "ACKED USAGE" ]
  echo "ok: the library in $program"
done

project from-git
npm install "git+file://$scratch/clone" >/dev/null
check git-dependency npx --no-install q2c

project with-npx
check git-npx npx --yes --package "git+file://$scratch/clone" q2c
