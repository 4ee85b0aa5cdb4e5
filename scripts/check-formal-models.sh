#!/usr/bin/env bash
# Checks the models and their bites, and prints a line for each check.
#   scripts/check-formal-models.sh [maude] [tla] [protocol] [lean] [traces]    (all by default)
set -uo pipefail
here=$(dirname "$0")

[ $# -gt 0 ] || set -- maude tla protocol lean traces
for part in "$@"; do
  if ! [[ $part =~ ^(maude|tla|protocol|lean|traces)$ ]]; then
    echo "usage: $0 [maude] [tla] [protocol] [lean] [traces]" >&2
    exit 2
  fi
done

scratch=$(mktemp -d) || exit 1
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$scratch"' EXIT

# Most of each part uses one core, so they run side by side, and report in turn.
mapfile -t parts < <(printf '%s\n' "$@" | awk '!seen[$0]++')
declare -A running
for part in "${parts[@]}"; do
  "$here/formal/check-$part.sh" >"$scratch/$part" 2>&1 </dev/null &
  running[$part]=$!
done

passed=0
failed=0
for part in "${parts[@]}"; do
  wait "${running[$part]}"
  code=$?
  lines=$scratch/$part
  cat "$lines"
  oks=$(grep -c '^ok   ' "$lines")
  failures=$(grep -c '^FAIL ' "$lines")
  # A part that dies, or says nothing, has not passed.
  if ((failures == 0 && (code != 0 || oks == 0))); then
    echo "FAIL $part: exit status $code after $oks checks"
    failures=1
  fi
  passed=$((passed + oks))
  failed=$((failed + failures))
done

echo "$passed passed, $failed failed"
((failed == 0))
