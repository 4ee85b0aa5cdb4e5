#!/usr/bin/env bash
# Usage: check-limits.sh WHIP [refusals]
# Under a cap of 1 GB, checks that input past each limit is refused by that limit's name. Unless
# `refusals` is given, it then checks that the largest imports fit, and shows how compile time grows,
# and how soon the firing limit is met.
# Times are this run's CPU seconds, and decide nothing. Give it a release build to measure.
set -euo pipefail
whip=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export WHIPPLESCRIPT_STORE=store.sqlite
ulimit -v 1000000
failures=0

repeat() { awk -v text="$1" -v times="$2" 'BEGIN { while (times-- > 0) printf "%s", text }'; }

# The text once for each number from 1, with `@` as that number and `~` as the one before.
numbered() {
  awk -v text="$1" -v last="$2" 'BEGIN {
    for (n = 1; n <= last; n++) { line = text; gsub(/@/, n, line); gsub(/~/, n - 1, line); print line }
  }'
}

# Writes main.whip: a service with the class `Num`, and then standard input.
program() { { echo '@service workflow Limits class Num { n int }'; cat; } >main.whip; }

# Runs whip. Sets `code`, `wall` and `cpu`, and leaves what it printed in `said`.
timed() {
  local TIMEFORMAT='%R %U %S' user system
  code=0
  { time "$whip" "$@" >said 2>&1 || code=$?; } 2>took
  read -r wall user system <took
  cpu=$(awk "BEGIN { print $user + $system }")
}

# Usage: expect WHAT EXIT_CODE WORDS ARGUMENT…
expect() {
  local what=$1 wanted=$2 words=$3 verdict=ok
  timed "${@:4}"
  if [ "$code" -ne "$wanted" ] || ! grep -qF -- "$words" said; then
    verdict=FAIL
    failures=$((failures + 1))
    echo "expected exit $wanted and \`$words\`; saw exit $code and: $(head -c 300 said)"
  fi
  printf '%-4s %6.2f s  %s\n' "$verdict" "$cpu" "$what"
}

too_deep() { expect "$1" 1 "limit of 128" check main.whip; }

head -c $((16 << 20)) /dev/zero | tr '\0' ' ' >filler.whip
program <filler.whip
expect "a source past 16 MiB" 1 "16 MiB" check main.whip
program <<<'include "filler.whip"'
expect "includes past 16 MiB" 1 "16 MiB" check main.whip

program <<<"assert $(repeat '(' 10000)true$(repeat ')' 10000)"
too_deep "10,000 parentheses"
program <<<"rule r => { record Num { n 1$(repeat ' + 1' 10000) } }"
too_deep "10,000 + terms"
program <<<"rule r => { timer 1s as t $(repeat 'after t succeeds { ' 10000)$(repeat '}' 10000) }"
too_deep "10,000 nested blocks"
program <<<"rule r => { $(repeat 'then v <- prompt "a" ' 10000) }"
too_deep "10,000 then steps"
program <<<"class Deep { a $(repeat 'map<' 10000)int$(repeat '>' 10000) }"
too_deep "10,000 nested types"
for n in $(seq 200); do echo "include \"$((n + 1)).whip\"" >"$n.whip"; done
program <<<'include "1.whip"'
too_deep "200 nested includes"
program <<<'input num Num'
expect "10,000 nested arrays in --input" 2 "limit of 128" start main.whip \
  --input "$(repeat '[' 10000)$(repeat ']' 10000)"

{
  echo 'action a0() -> int { return 1 } rule r => { a30() }'
  numbered 'action a@() -> int { a~() a~() return 1 }' 30
} | program
expect "an action that doubles 30 times" 1 "limit of 1000000 statements" check main.whip
applied() {
  {
    echo "input num Num pattern P { rule r when Num as x => { $(repeat "$1" 1000) } }"
    numbered 'apply P as a@ { }' 1001
  } | program
}
applied 'done x '
expect "patterns past 1,000,000 statements" 1 "limit of 1000000 statements" check main.whip
applied 'record Num { n 1 } '
expect "patterns past 16 MiB" 1 "limit of 16 MiB" check main.whip

program <<<'class Text { s string } table seed as Text [ { s "a" } ]
  rule double when Text as t => { done t -> record Text { s "{{ t.s }}{{ t.s }}" } }'
expect "a string that doubles for ever" 0 "16 MiB" dev main.whip
program <<<'table seed as Num [ { n 0 } ] rule count when Num as x => { done x -> record Num { n x.n + 1 } }'
expect "a rule that counts past --max-firings" 1 "limit of 1000 firings; the busiest rule is \`count\`" \
  dev main.whip --max-firings 1000

# Usage: imported WHAT WORDS FIELDS FORMAT <ROWS
fits='every row was imported'
imported() {
  cat >rows
  cat >main.whip <<END
use std.files
workflow Limits() -> string
class Row { $3 }
file store here { root "." }
rule load when started => {
  import $4 Row from here at "rows" as rows
  after rows succeeds { complete result "$fits" }
  after rows fails as failure { complete result failure.reason }
}
END
  rm -f store.sqlite*
  expect "$1" 0 "$2" dev main.whip
}

# Usage: growth WHAT SMALL BEFORE LINE AFTER
growth() {
  local size small
  for size in "$2" $(($2 * 10)); do
    { echo "$3"; numbered "$4" "$size"; echo "$5"; } | program
    expect "$size $1 compile" 0 "is ok" check main.whip
    small=${small:-$cpu}
  done
  awk "BEGIN { printf \"     ten times the $1 take %.1f times as long\n\", $cpu / $small }"
}

if [ "${2:-}" != refusals ]; then
  imported "1,000,001 rows" "limit of 1000000 rows" 'a int' csv < <(echo a; seq 1000001)
  imported "1,000,000 rows of 4 new strings" "$fits" "k string @key $(numbered 'f@ string' 3)" csv < <(
    echo k,f1,f2,f3
    seq 100000000000001 100000004000000 | paste -d, - - - -
  )
  imported "800,000 rows of 2 new times" "$fits" 'a time @key  b time' csv < <(
    echo a,b
    seq 100000001 101600000 | sed 's/.*/2030-01-01T00:00:00.&Z/' | paste -d, - -
  )
  imported "8,000 empty rows of 1,000 fields" "$fits" "$(numbered 'f@ int?' 1000)" jsonl < <(numbered '{}' 8000)
  imported "615,000 rows of maps with new keys" "$fits" 'a map<int>' jsonl < <(
    seq 615000 | sed 's/.*/{"a":{"a-long-key-which-fills-the-file-to-its-limit-&":1}}/'
  )
  imported "rows of 228,000 new keys" "$fits" 'a map<int>' jsonl < <(
    for n in $(seq 7); do seq 228000 | sed "s/.*/\"a-rather-long-key-of-row-$n-&\":1/" | paste -sd, | sed 's/.*/{"a":{&}}/'; done
  )
  imported "rows of 249,998 objects" "$fits" 'a map<int>[]' jsonl < <(
    for n in 249998 249997 115000; do seq "$n" | sed "s/.*/{\"$n-&\":1}/" | paste -sd, | sed 's/.*/{"a":[&]}/'; done
  )
  rm -f store.sqlite*
  expect "a rule that counts for ever, on SQLite" 1 "limit of 1000000 firings" dev main.whip
  echo "     that was $wall s by the clock"
  program <<<"input num Num rule r when Num as x => { $(repeat 'done x ' 1000001) }"
  expect "1,000,001 statements written out" 1 "limit of 1000000 statements" check main.whip
  growth rules 6000 'input num Num class Out { n int }' \
    'rule r@ when Num as x where x.n == @ => { record Out { n @ } }' ''
  growth "table rows" 10000 'table nums as Num [' '{ n @ }' ']'
fi
[ "$failures" -eq 0 ]
