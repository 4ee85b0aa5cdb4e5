#!/usr/bin/env bash
# Checks the Maude models, and prints a line for each check that starts with "ok   " or "FAIL ".
#   scripts/formal/check-maude.sh [searches] [bites] [compiler] [fuzz]    (all by default)
# Maude exits 0 whatever happens, so each check compares all that it prints with what it should.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit 1
scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT

model=$PWD/formal/maude
patience=300
draft_size=5
flow_size=4
graph_size=3
fuzz_seed=1
fuzz_cases=1000
status=0

# expect WHAT WANTED SEEN
expect() {
  if [ "$3" = "$2" ]; then
    echo "ok   maude: $1"
  else
    echo "FAIL maude: $1"
    printf 'wanted: %s\nseen:   %s\n' "$2" "$3" | head -n 40 | cut -c 1-2000 | sed 's/^/     /'
    status=1
    return 1
  fi
}

# Gives a command's stdout and stderr, and a last line if it fails or takes too long.
observe() {
  timeout "$patience" "$@" 2>&1 </dev/null || echo "exit status $?"
}

# Runs the commands on stdin after the model, and gives all that Maude prints but its decoration.
ask() {
  { printf 'set show %s off .\n' command timing; cat; echo quit; } >"$scratch/question.maude"
  observe maude -no-banner -no-advise -no-wrap -no-ansi-color -batch \
    "$model/whip.maude" "$scratch/question.maude" |
    sed -E '/^(=*|Bye\.|rewrites: [0-9]+)$/d; s/ +rewrites: [0-9]+$//'
}

rows() {
  grep -Ev '^(#|$)' "$model/$1"
}

properties_in() {
  sed -En 's/^ *ops? (.+) : *-> Property( .*)?$/\1/p' "$@" | tr -s ' ' '\n'
}

# The properties that a search's `watches` column stands for.
watched_by() {
  if [ "$1" = kernel ]; then properties_in "$model"/search/*.maude; else echo "$1"; fi
}

# module START PROPERTIES: the model with the programs, and the world that a search starts from.
module() {
  echo 'mod CHECK is including EXPLORE .'
  cat "$scratch/programs.maude"
  echo "op watched : -> Properties . eq watched = ${2//$'\n'/ ; } ."
  echo "op subject : -> World . eq subject = $1 ."
  echo endm
}

check_loading() {
  local loaded
  loaded=$(printf 'reduce in %s .\n' 'TRANSCRIPT : 1' 'EXPLORE : 2' 'BITE : 3' | ask)
  expect "the model loads with no warning" "$(printf 'result NzNat: %s\n' 1 2 3)" "$loaded"
}

# The workflow of `NAME.whip` is `Name`.
emit_programs() {
  local file name
  for file in "$model"/programs/*.whip; do
    name=$(basename "$file" .whip)
    echo "op $name : ~> Program . eq $name ="
    "$whip" check --emit maude --root "${name^}" "$file" 2>"$scratch/warnings" ||
      { cat "$scratch/warnings" >&2; return 1; }
    echo .
  done >"$scratch/programs.maude"
}

check_searches() {
  local name states watches start properties seen
  while read -r name states watches start; do
    properties=$(watched_by "$watches")
    seen=$({
      module "$start" "$properties"
      echo 'search [1] subject =>* WORLD:[World] such that isWrong(WORLD:[World]) .'
    } | ask)
    expect "search $name: all $states states keep ${watches/#kernel/the kernel properties}" \
      "No solution."$'\n'"states: $states" "$seen"
  done < <(rows searches.txt)
}

check_bites() {
  local property label search watches start seen
  while read -r property label search; do
    read -r _ _ watches start < <(rows searches.txt | awk -v name="$search" '$1 == name')
    if grep -qxF "$property" <<<"$(watched_by "$watches")"; then
      seen=$({
        module "$start" "$property"
        echo "reduce in BITE : bite('CHECK, '$label, 'subject.World) ."
      } | ask)
    else
      seen="no search named $search watches $property"
    fi
    expect "bite: without [$label], $search breaks $property" \
      "result Verdict: broken('$property)" "$seen"
  done < <(rows bites.txt)

  expect "every property has a bite" "$(properties_in "$model"/*/*.maude | sort)" \
    "$(rows bites.txt | awk '{ print $1 }' | sort -u)"
  expect "every search has a bite" "$(rows searches.txt | awk '{ print $1 }' | sort)" \
    "$(rows bites.txt | awk '{ print $3 }' | sort -u)"
}

# lines_of MODULE TERM: the lines of the string that the term reduces to.
lines_of() {
  ask <<<"reduce in $1 : $2 ." |
    sed -E 's/^result String: "(.*)\\n"$/\1/; s/\\"/"/g' | awk '{ gsub(/\\n/, "\n"); print }'
}

# write_sources MODULE TERM: gives each of the term's sources a folder, and lists the first file of
# each in `sources`. A bar parts the files of one source.
write_sources() {
  local folder
  folder=$(mktemp -d "$scratch/sources.XXXX")
  lines_of "$1" "sources($2)" >"$folder/all"
  awk -v folder="$folder" '{ printf "%s/%05d\n", folder, NR }' "$folder/all" | xargs mkdir
  awk -F '|' -v folder="$folder" '{
    for (at = 1; at <= NF; at++) {
      file = sprintf("%s/%05d/%d.whip", folder, NR, at - 1)
      print $at >file
      close(file)
    }
  }' "$folder/all"
  sources=("$folder"/*/0.whip)
}

# check_lowering WHAT MODULE TERM PROGRAM: with N for its `%d`, PROGRAM is the IR of the Nth source.
check_lowering() {
  local sources seen
  write_sources "$2" "$3"
  seen=$("$whip" check --emit maude "${sources[@]}" 2>/dev/null |
    awk -v module="$2" -v program="$4" '
      /^program\(/ { printf "%s\nreduce in %s : " program " ==\n", (at ? "." : ""), module, at; at++ }
      { print }
      END { print "." }' | ask | sort | uniq -c | sed 's/^ *//')
  expect "compiler: whip lowers the ${#sources[@]} $1 to the model's IR" \
    "${#sources[@]} result Bool: true" "$seen"
}

# The error codes of each file that whip rejects, to a line.
codes_of() {
  "$whip" check "$@" 2>&1 | awk -F '[][]' '
    /^error\[/ { codes = codes " " $2 }
    /^error: / { print codes; codes = "" }'
}

check_rejected_drafts() {
  local sources drafts="rejected(everyBody($draft_size))"
  write_sources DRAFT "$drafts"
  expect "compiler: whip gives the ${#sources[@]} rejected drafts the model's errors" \
    "" "$(diff <(lines_of DRAFT "verdicts($drafts)") <(codes_of "${sources[@]}") 2>&1)"
}

# The model objects to every call that is wrong. Whip must report one at least, and no other code.
check_recursion() {
  local sources graphs="everyGraph($graph_size)"
  write_sources CALL-GRAPH "accepted($graphs)"
  expect "compiler: whip accepts the ${#sources[@]} call graphs that the model does" \
    "" "$(observe "$whip" check "${sources[@]}" | grep -E '^(error|exit status)')"

  write_sources CALL-GRAPH "rejected($graphs)"
  expect "compiler: whip rejects the other ${#sources[@]} call graphs with the model's codes" "" "$(
    paste -d '|' <(lines_of CALL-GRAPH "verdicts(rejected($graphs))") <(codes_of "${sources[@]}") |
      awk -F '|' '{
        wrong = !split($2, codes, " ")
        for (at in codes) if (!index($1 " ", " " codes[at] " ")) wrong = 1
        if (wrong) print NR ": " $0
      }'
  )"
}

check_crossings() {
  local sources all=everyCrossing
  write_sources CROSSING-SOURCE "$all"
  lines_of CROSSING-SOURCE 'policy(12)' >"$scratch/crossings.policy"
  expect "compiler: whip gives the ${#sources[@]} crossings the model's denials" "" "$(
    WHIPPLESCRIPT_IFC_ENVELOPE=$scratch/crossings.policy WHIPPLESCRIPT_IFC_ALLOW_UNSIGNED=1 \
      "$whip" check "${sources[@]}" 2>&1 >/dev/null | awk -F '[][]' '
        /^error\[security.untrusted_selector/ { steered = " " $2; next }
        /^error\[/ { if (!index(leaks, $2)) leaks = leaks " " $2 }
        /^guarantee report/ { print "codes" leaks steered; leaks = steered = "" }' |
      diff <(lines_of CROSSING-SOURCE "verdicts($all)") - 2>&1
  )"
}

check_compiler() {
  check_lowering "accepted drafts" DRAFT "acceptedUpTo($draft_size)" "draft($draft_size, %d)"
  check_rejected_drafts
  check_lowering flows FLOW-DRAFT "everyFlow($flow_size)" "nthFlow($flow_size, %d)"
  check_recursion
  check_crossings
}

check_fuzz() {
  local report summary="^seed $fuzz_seed: $fuzz_cases cases, [0-9]+ non-trivial \(([89][0-9]|100)%\), "
  summary+='([0-9]+) of ([0-9]+) Maude labels reached, 0 divergences$'
  report=$(observe "$whip" fuzz --against maude --seed "$fuzz_seed" --cases "$fuzz_cases")
  if [[ ${report##*$'\n'} =~ $summary && ${BASH_REMATCH[2]} == "${BASH_REMATCH[3]}" ]]; then
    echo "ok   maude: fuzz ${BASH_REMATCH[0]}"
  else
    echo "FAIL maude: fuzz with no divergence, 80% of cases non-trivial and every label reached"
    printf '%s\n' "$report" | sed 's/^/     /'
    status=1
  fi
}

[ $# -gt 0 ] || set -- searches bites compiler fuzz
for part in "$@"; do
  if ! [[ $part =~ ^(searches|bites|compiler|fuzz)$ ]]; then
    echo "usage: $0 [searches] [bites] [compiler] [fuzz]" >&2
    exit 2
  fi
done

missing=$(for tool in maude cargo timeout; do command -v "$tool" >/dev/null || echo "no $tool"; done)
expect "maude, cargo and timeout are on PATH" "" "$missing" || exit 1
check_loading || exit 1
# Built first, so that compiling counts against no timeout.
whip=$(scripts/built.sh whip)
built=$(emit_programs 2>&1 || echo "exit status $?")
expect "whip builds, and emits the programs" "" "$built" || exit 1

for part in "$@"; do
  case $part in
    searches) check_searches ;;
    bites) check_bites ;;
    compiler) check_compiler ;;
    fuzz) check_fuzz ;;
  esac
done
exit "$status"
