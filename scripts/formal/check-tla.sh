#!/usr/bin/env bash
# Checks the TLA+ models and their bites, and prints a line for each check that starts with
# "ok   " or "FAIL ".
#   scripts/formal/check-tla.sh [--protocol] [MODEL…]    (all of the lifecycle, or the protocol, by default)
set -uo pipefail
cd "$(dirname "$0")/../.." || exit 1
part=tla
[ "${1-}" != --protocol ] || { part=protocol; shift; }
# shellcheck source=scripts/formal/tlc.sh
source scripts/formal/tlc.sh

column_of_bites() {
  bites | awk -v n="$1" '{ print $n }' | sort -u
}

checked_by() {
  sed -En 's/^(INVARIANT|PROPERTY) //p' "$@" | sort -u
}

# The rules of docs/implementer/semantics.md from "Lifecycle" on, in PascalCase, that no module defines.
undefined_rules() {
  local rules rule
  rules=$(awk -F '`' '/^## / { wanted = /^## (Lifecycle|Timelines|Revisions)$/ }
    wanted && /^### / {
      for (i = 1; i <= split($2, words, "-"); i++)
        printf "%s%s", toupper(substr(words[i], 1, 1)), substr(words[i], 2)
      print ""
    }' docs/implementer/semantics.md)
  for rule in ${rules:-NoRulesInTheDocs}; do
    grep -Eq "^$rule\(.*\) ==" "$spec"/*.tla || echo "$rule"
  done
}

check_inventory() {
  local properties mechanisms
  properties=$(sed -En 's/^([A-Za-z]+) ==.*/\1/p' "$spec"/*Properties.tla | sort)
  mechanisms=$(grep -Eho 'Has\("[a-z-]+"\)' "$spec"/*.tla | cut -d '"' -f 2 | sort -u)
  expect "a model checks every property" "$properties" "$(checked_by "$spec"/models/*.cfg)"
  expect "every property has a bite" "$properties" "$(column_of_bites 1)"
  expect "the bites remove every mechanism, and nothing else" "$mechanisms" "$(column_of_bites 2)"
  expect "every model has a bite" "$(models)" "$(column_of_bites 3)"
  [ "$part" = protocol ] ||
    expect "every lifecycle, timeline and revision rule is defined" "" "$(undefined_rules)"
}

judge_model() {
  local states properties
  states=$(sed -En 's/^[0-9]+ states generated, ([0-9]+) distinct states found, 0 states left.*/\1/p' \
    "$scratch/$1.out")
  properties=$(checked_by "$spec/models/$1.cfg" | grep -c .)
  if finished_cleanly "$1" && ((${states:-0} > 1 && properties > 0)); then
    pass "model $1: all $states states keep $properties properties"
  else
    fail "model $1 keeps its properties" < <(account_of "$1")
  fi
}

judge_bite() {
  local claim="bite: without $2, $3 breaks $1"
  if ! grep -qxF "$1" <<<"$(checked_by "$spec/models/$3.cfg")"; then
    fail "$claim" <<<"the model does not check that property"
  elif broke "$1.$2.$3" "$1"; then
    pass "$claim"
  else
    fail "$claim" < <(account_of "$1.$2.$3")
  fi
}

chosen=("$@")
(($# > 0)) || mapfile -t chosen < <(models)
for model in "${chosen[@]}"; do
  if [ ! -f "$spec/models/$model.cfg" ]; then
    fail "there is no model $model" < <(models)
    exit 2
  fi
done
chosen_bites=$(bites | awk -v chosen=" ${chosen[*]} " 'index(chosen, " " $3 " ")')

require_tools java timeout
check_inventory

for model in "${chosen[@]}"; do
  start_tlc "$model" "$(<"$spec/models/$model.cfg")"
done
while read -r property mechanism model; do
  start_tlc "$property.$mechanism.$model" "$(bitten "$property" "$mechanism" "$model")"
done <<<"$chosen_bites"
wait

for model in "${chosen[@]}"; do
  judge_model "$model"
done
while read -r property mechanism model; do
  judge_bite "$property" "$mechanism" "$model"
done <<<"$chosen_bites"
((failures == 0))
