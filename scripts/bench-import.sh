#!/usr/bin/env bash
# Usage: bench-import.sh WHIP [ROWS]
# Prints the CPU time and peak memory of `whip dev` on a workflow that imports ROWS rows, by default
# 100,000. Each line is the best of five runs. Needs GNU time. Give it a release build.
set -euo pipefail
whip=$(realpath "$1")
rows=${2:-100000}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export WHIPPLESCRIPT_STORE=$scratch/store/store.sqlite TIMEFORMAT='%3U %3S'

awk -v rows="$rows" 'BEGIN {
  print "id,customer,city,quantity,amount,paid" >"orders.csv"
  split("Amsterdam,Buenos Aires,Cape Town,Kuala Lumpur,San Francisco", cities, ",")
  for (id = 1; id <= rows; id++) {
    customer = "Customer " (id * 7919 % 50021); city = cities[id % 5 + 1]
    quantity = id % 40 + 1; amount = id * 104729 % 1000003 / 100; paid = id % 3 ? "true" : "false"
    printf "%d,%s,%s,%d,%.2f,%s\n", id, customer, city, quantity, amount, paid >"orders.csv"
    printf "{\"id\":%d,\"customer\":\"%s\",\"city\":\"%s\",\"quantity\":%d,\"amount\":%.2f,\"paid\":%s}\n",
      id, customer, city, quantity, amount, paid >"orders.jsonl"
  }
}'

# Prints: CPU seconds and peak KiB.
measure() {
  rm -rf store
  { time command time -f %M -o peak "$whip" --json dev import.whip "$@" >report 2>&3; } 3>&2 2>cpu
  if ! grep -Eq "\"terminal\": ?$rows\b" report; then
    echo "the workflow did not count $rows rows: $(cat report)" >&2
    exit 1
  fi
  awk -v peak="$(cat peak)" '{ print $1 + $2, peak }' cpu
}

for format in csv jsonl; do
  cat >import.whip <<END
use std.files
workflow Import() -> int
class Order { id int @key  customer string  city string  quantity int  amount float  paid bool }
file store here { root "." }
rule load when started => {
  then rows <- import $format Order from here at "orders.$format"
  complete result count(Order)
}
END
  for flag in "" --no-store; do
    for _ in 1 2 3 4 5; do measure ${flag:+"$flag"}; done | sort -n |
      awk -v name="$format" -v bytes="$(wc -c <"orders.$format")" -v store="${flag:-SQLite}" 'NR == 1 {
        printf "%-5s  %4.1f MB  %-10s  %.3f s  %.0f MB\n", name, bytes / 1e6, store, $1, $2 / 1024 }'
  done
done
