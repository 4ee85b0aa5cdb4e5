# shellcheck shell=bash
# What the checks of the TLA+ models share: running TLC, and printing verdicts.
# It is sourced from the root of the checkout, after `part` is set to the name in the verdicts.

scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT

tools=${WHIP_FORMAL_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/whip-formal-tools}
PATH=$PATH:$tools/java/bin
jar=${TLA2TOOLS_JAR:-$tools/tla/tla2tools.jar}
[[ $jar == /* ]] || jar=$OLDPWD/$jar
library=$PWD/formal/tla
spec=$library
[ "${part:?}" != protocol ] || spec=$library/protocol
patience=300
cores=${WHIP_FORMAL_JOBS:-$(getconf _NPROCESSORS_ONLN)}
failures=0

pass() {
  echo "ok   ${part:?}: $1"
}

# fail WHAT, with the details on stdin.
fail() {
  echo "FAIL ${part:?}: $1"
  sed -n '1,40s/^/     /p' | cut -c 1-2000
  failures=$((failures + 1))
  return 1
}

# expect WHAT WANTED SEEN
expect() {
  if [ "$3" = "$2" ]; then pass "$1"; else fail "$1" < <(diff <(echo "$2") <(echo "$3")); fi
}

require_tools() {
  local tool missing
  missing=$(
    for tool in "$@"; do command -v "$tool" >/dev/null || echo "no $tool on PATH"; done
    [ -f "$jar" ] || echo "no $jar: run scripts/formal/install-tla.sh, or set TLA2TOOLS_JAR"
  )
  expect "TLC and its tools are installed ($*)" "" "$missing" || exit 1
}

models() {
  basename -s .cfg "$spec"/models/*.cfg | sort
}

bites() {
  awk '!/^(#|$)/' "$spec/bites.txt"
}

# module_of NAME: the module for a model, or for a job whose name ends in one. That of `runs-alone`
# is RunsProperties.
module_of() {
  local model=${1##*.}
  local family=${model%%-*}
  if [[ $model == *-* ]]; then echo "${family^}Properties"; else echo Properties; fi
}

# A property is about liveness if its definition has a leads-to or an eventually.
is_liveness() {
  awk -v RS= -v name="$1" '$0 ~ "(^|\n)" name " ==" && /~>|[^<]<>/ { found = 1 } END { exit !found }' \
    "$spec"/*Properties.tla
}

# A model's configuration, with only the named property, if any.
only_property() {
  awk -v name="$2" '!/^(INVARIANT|PROPERTY) / || $2 == name' "$spec/models/$1.cfg"
}

# bitten PROPERTY MECHANISM MODEL: the model's configuration, without the mechanism.
bitten() {
  only_property "$3" "$1" | sed "s/^  Removed = {}$/  Removed = {\"$2\"}/"
}

# start_tlc JOB CONFIGURATION [MODULE FLAG…]: runs TLC in the background, as soon as a core is free,
# and leaves JOB.out and JOB.status in the scratch folder. With one worker, its counterexamples
# never vary.
start_tlc() {
  local job=$scratch/$1
  while (($(jobs -pr | wc -l) >= cores)); do wait -n; done
  mkdir "$job"
  echo "$2" >"$job.cfg"
  (
    cd "$spec" &&
      timeout "$patience" java -XX:+UseParallelGC -XX:TieredStopAtLevel=1 -Djava.io.tmpdir="$job" \
        -DTLA-Library="$library" -cp "$jar" tlc2.TLC -workers 1 -metadir "$job/states" \
        -config "$job.cfg" "${@:4}" "${3:-$(module_of "$1")}"
    echo $? >"$job.status"
  ) >"$job.out" 2>&1 </dev/null &
}

# ended JOB STATUS PATTERN: whether TLC gave that exit status and such a line, and no warning.
ended() {
  [ "$(<"$scratch/$1.status")" = "$2" ] && grep -Eq "$3" "$scratch/$1.out" &&
    ! grep -Eiq '^(\*\*\* )?warning' "$scratch/$1.out"
}

finished_cleanly() {
  ended "$1" 0 '^Model checking completed\. No error has been found\.$'
}

# broke JOB PROPERTY. TLC does not name a liveness property, but the job checked no other.
broke() {
  if is_liveness "$2"; then
    ended "$1" 13 '^Error: Temporal propert(ies were|y .* was) violated'
  else
    ended "$1" 12 "^Error: Invariant $2 is violated" ||
      ended "$1" 13 "^Error: Action property $2 is violated"
  fi
}

account_of() {
  echo "exit status $(<"$scratch/$1.status")"
  grep -Ev '^("EDGE|"HISTORY|<<"TAKEN|Parsing file|Semantic processing|Progress|$)' "$scratch/$1.out"
}
