#!/usr/bin/env bash
# Has TLC hold histories of real processes against the protocol's model, and reject tampered copies.
#   scripts/formal/check-histories.sh [--seed FIRST] [--cases COUNT] [FOLDER…]
# The histories are those of that many seeds of the simulation, and those that the trials with real
# processes left in each folder that WHIP_HISTORIES named.
set -uo pipefail
first=0
cases=50
while [[ ${1-} == --seed || ${1-} == --cases ]] && [[ ${2-} =~ ^[0-9]+$ ]]; do
  if [ "$1" = --seed ]; then first=$((10#$2)); else cases=$((10#$2)); fi
  shift 2
done
folders=()
for folder in "$@"; do
  [ -d "$folder" ] || { echo "usage: $0 [--seed FIRST] [--cases COUNT] [FOLDER…]" >&2; exit 2; }
  folders+=("$(realpath "$folder")")
done
cd "$(dirname "$0")/../.." || exit 1
part=protocol
# shellcheck source=scripts/formal/tlc.sh
source scripts/formal/tlc.sh

# TLC's parser slows down on a larger module.
seeds_at_once=125

# validate JOB WHAT TAMPERINGS ARGUMENT…: TLC must take every step of each true history, and stop in
# each tampered one, of which there must be that many kinds.
validate() {
  local job=$1 what=$2 tamperings=$3 verdicts=$scratch/verdicts kinds
  shift 3
  "$whip_traces" histories "$@" >"$scratch/Recorded.tla" 2>"$scratch/errors" ||
    fail "there are histories of $what" <"$scratch/errors" || return
  library=$library:$scratch start_tlc "$job" "$(<"$spec/Histories.cfg")" Histories -deadlock
  wait
  finished_cleanly "$job" || fail "TLC reads the histories of $what" < <(account_of "$job") || return
  awk -F '[;,>"]+' '
    $2 == "HISTORY" { steps[$3] = $4; name[$3] = $5 }
    $2 == "TAKEN" && $3 + 0 in name && $4 + 0 > taken[$3 + 0] { taken[$3 + 0] = $4 + 0 }
    END { for (n = 1; n in name; n++) print taken[n] == steps[n] ? "valid" : "rejected", taken[n] + 1, name[n] }
  ' "$scratch/$job.out" >"$verdicts"
  expect "all $(grep -vc ' tampered ' "$verdicts") histories of $what are valid" "" \
    "$(grep -v ' tampered ' "$verdicts" | sed -En 's/^rejected ([0-9]+) (.*)/\2 is rejected at step \1/p')"
  kinds=$(awk '$3 == "tampered" { print $4 }' "$verdicts" | sort -u | grep -c .)
  expect "all $(grep -c ' tampered ' "$verdicts") tampered copies, of $kinds kinds, are rejected" "" \
    "$(grep '^valid [0-9]* tampered ' "$verdicts"; ((kinds >= tamperings)) || echo "there are not $tamperings kinds")"
}

require_tools java cargo timeout
whip_traces=$(scripts/built.sh whip-traces 2>"$scratch/errors")
[ -x "$whip_traces" ] || fail "whip-traces builds" <"$scratch/errors" || exit 1

for ((seed = first; seed < first + cases; seed += seeds_at_once)); do
  count=$((first + cases - seed < seeds_at_once ? first + cases - seed : seeds_at_once))
  validate "seed-$seed" "the seeds $seed to $((seed + count - 1))" $((count < 50 ? 0 : 12)) \
    --seed "$seed" --cases "$count"
done
# The ninth kind needs a lost run, which a few trials may lack.
for number in "${!folders[@]}"; do
  validate "trials-$number" "the trials in ${folders[number]}" 8 "${folders[number]}"/*.json
done
((failures == 0))
