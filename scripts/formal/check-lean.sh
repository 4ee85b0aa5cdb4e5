#!/usr/bin/env bash
# Checks formal/lean: the build, the axioms, each theorem and bite, and the tests against Rust.
# Prints one line for each, starting `ok   ` or `FAIL `. The details of a failure are indented.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../../formal/lean"

# Last, because Lean ships a `cc` of its own.
PATH=$PATH:${WHIP_FORMAL_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/whip-formal-tools}/lean/bin

output=$(mktemp)
trap 'rm -f "$output"' EXIT
status=0

fail() {
    echo "FAIL lean $1"
    status=1
}

details() {
    { grep -Ev '^(ok   |FAIL |✔|trace: )' "$output" || true; } | sed -n '1,60s/^/     /p'
}

# relay NAME COMMAND…: runs a command that prints verdicts. Each line of stdin starts the name of
# one that must be there, so that a check cannot pass by going missing.
relay() {
    local name=$1 code=0 expected
    shift
    "$@" >"$output" 2>&1 </dev/null || code=$?
    grep -E '^(ok   |FAIL )' "$output" || true
    if grep -q '^FAIL ' "$output"; then
        status=1
    elif ((code != 0)); then
        fail "$name: exit status $code"
    fi
    details
    while read -r expected; do
        grep -Eq "^(ok  |FAIL) lean $expected:" "$output" || fail "$expected: no verdict"
    done
}

for tool in lake cargo; do
    command -v "$tool" >/dev/null || fail "tools: $tool is not on PATH; see formal/lean/README.md"
done
((status == 0)) || exit 1

mapfile -t modules < <(find Main.lean Whip -name '*.lean' | sort | sed 's/\.lean$//; s,/,.,g')
if lake build --wfail >"$output" 2>&1; then
    echo "ok   lean build: ${#modules[@]} modules"
else
    fail "build: nothing else was checked"
    details
    exit 1
fi

relay audit lake env lean -DwarningAsError=true --run Audit.lean "${modules[@]}" <<'EXPECTED'
axioms
code
theorem TypeSoundness
theorem FitSoundness
theorem RebuildGivesLive
theorem DistinctKeys
theorem SeekFindsFirst
theorem Flow.ActsForLaws
theorem Flow.LatticeLaws
theorem Flow.Confidentiality
theorem Flow.Integrity
EXPECTED

relay "against Rust" "$(../../scripts/built.sh whip-lean-tie)" .lake/build/bin/whip-lean <<'EXPECTED'
against Rust, edges
against Rust, expressions
against Rust, programs
against Rust, warnings
against Rust, near-misses
against Rust, keys
against Rust, flows
EXPECTED

exit "$status"
