#!/usr/bin/env bash
# Checks the TLA+ models of the protocol and their bites, and holds the simulation against them.
set -uo pipefail
code=0
"$(dirname "$0")/check-tla.sh" --protocol || code=$?
"$(dirname "$0")/check-histories.sh" || code=$?
exit "$code"
