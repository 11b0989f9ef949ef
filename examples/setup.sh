# Sourced by the examples: defines q2c as the copy they belong to, and builds that in a fresh clone.
q2c_root=$(cd "$(dirname "$0")/.." && pwd)
[ -f "$q2c_root/dist/cli/main.cjs" ] || (cd "$q2c_root" && npm ci --no-audit --no-fund) >&2

q2c() {
  "$q2c_root/bin/q2c" "$@"
}
