#!/usr/bin/env bash
# Checks that traces/ holds the graphs and counterexamples that the TLA+ models give, and replays
# them. Prints a line for each check that starts with "ok   " or "FAIL ".
#   scripts/formal/check-traces.sh [--write]    (--write first replaces the committed files)
set -uo pipefail
cd "$(dirname "$0")/../.." || exit 1
part=traces
# shellcheck source=scripts/formal/tlc.sh
source scripts/formal/tlc.sh

if [[ $* != "" && $* != --write ]]; then
  echo "usage: $0 [--write]" >&2
  exit 2
fi
fresh=$scratch/fresh
mkdir -p "$fresh/graphs" "$fresh/counterexamples"

safety_bites() {
  local property rest
  while read -r property rest; do
    is_liveness "$property" || echo "$property $rest"
  done < <(bites)
}

# A model's configuration, changed to print every edge and to leave out what only properties read.
printing() {
  only_property "$1" "" | sed 's/^SPECIFICATION .*/SPECIFICATION PrintingSpec/; s/^VIEW .*/VIEW world/'
}

# convert KIND JOB FILE: turns TLC's output into the file's fresh copy.
convert() {
  "$whip_traces" "$1" <"$scratch/$2.out" >"$fresh/$3" 2>"$scratch/errors" ||
    fail "TLC's output gives $3" <"$scratch/errors"
}

run_tlc() {
  local model property mechanism job
  for model in $(models); do
    start_tlc "$model" "$(printing "$model")"
  done
  while read -r property mechanism model; do
    start_tlc "$property.$mechanism.$model" "$(bitten "$property" "$mechanism" "$model")"
  done < <(safety_bites)
  wait

  for model in $(models); do
    if finished_cleanly "$model"; then
      convert graph "$model" "graphs/$model.jsonl"
    else
      fail "TLC explores $model" < <(account_of "$model")
    fi
  done
  while read -r property mechanism model; do
    job=$property.$mechanism.$model
    if broke "$job" "$property"; then
      convert counterexample "$job" "counterexamples/$job.itf.json"
    else
      fail "without $mechanism, $model breaks $property" < <(account_of "$job")
    fi
  done < <(safety_bites)
}

files_in() {
  (cd "$1" && find graphs counterexamples -type f | sort)
}

compare() {
  local file
  expect "there is a file for each model and safety bite, and no other" \
    "$(files_in "$fresh")" "$(files_in traces)"
  for file in $(files_in "$fresh"); do
    if cmp -s "$fresh/$file" "traces/$file"; then
      pass "$file is what the model gives"
    else
      fail "$file is what the model gives" <<<"if the model was meant to change, run $0 --write"
    fi
  done
}

# Each file must get a verdict, so that a replay cannot pass by going missing.
replay() {
  local file verdict
  timeout "$patience" "$whip_traces" replay >"$scratch/replay" 2>&1 ||
    fail "the replay ends with no error" < <(grep -v '^ok ' "$scratch/replay")
  for file in $(files_in traces); do
    if verdict=$(grep -F "ok $file: " "$scratch/replay"); then
      pass "replay ${verdict#ok }"
    else
      fail "replay $file" </dev/null
    fi
  done
}

require_tools java cargo timeout
whip_traces=$(scripts/built.sh whip-traces 2>"$scratch/errors")
[ -x "$whip_traces" ] || fail "whip-traces builds" <"$scratch/errors" || exit 1

run_tlc
if [[ $* == --write ]] && ((failures == 0)); then
  rm -rf traces/graphs traces/counterexamples
  cp -R "$fresh/graphs" "$fresh/counterexamples" traces/
fi
compare
replay
((failures == 0))
