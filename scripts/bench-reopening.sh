#!/usr/bin/env bash
# Usage: bench-reopening.sh WHIP
# Shows, as ratios within this run, how `status`, `step` and `log` grow with an instance's history.
# Needs GNU time. Give it a release build.
set -euo pipefail
whip=$(realpath "$1")
workloads=$(realpath "$(dirname "$0")/../bench/workloads")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The best of five wall times, in microseconds.
best() {
  for _ in 1 2 3 4 5; do
    local began=${EPOCHREALTIME/./}
    "$whip" "$@" >/dev/null
    echo $((${EPOCHREALTIME/./} - began))
  done | sort -n | head -n 1
}

# Prints: events, live facts of declared classes, status µs, step µs, and log's peak KiB.
measure() {
  export WHIPPLESCRIPT_STORE=$1-$2.sqlite
  "$whip" dev "$workloads/$1.whip" --input "{\"size\": {\"n\": $2}}" --max-firings 10000000 \
    --require-completed >/dev/null
  local id events facts
  id=$("$whip" instances | awk 'NR == 2 { print $1 }')
  events=$(command time -f %M -o peak "$whip" log "$id" | wc -l)
  facts=$("$whip" facts "$id" | awk 'NR > 1 && $2 !~ /\./' | wc -l)
  echo "$events $facts $(best status "$id") $(best step "$id") $(cat peak)"
}

echo "workload  events  live facts  status  step  log's memory"
# `turns` keeps an answer for each turn, and `relay` keeps nothing.
for run in "turns 1667 166667" "relay 2000 200000"; do
  read -r workload small large <<<"$run"
  short=$(measure "$workload" "$small")
  long=$(measure "$workload" "$large")
  echo "$short $long" | awk -v name="$workload" '{
    printf "%s  %d to %d  %d to %d  x%.2f (%.1f ms)  x%.2f (%.1f ms)  x%.2f (%.1f MiB)\n", name,
      $1, $6, $2, $7, $8 / $3, $8 / 1000, $9 / $4, $9 / 1000, $10 / $5, $10 / 1024 }'
done
