#!/usr/bin/env bash
# Checks the TLA+ models of the protocol and their bites.
set -uo pipefail
"$(dirname "$0")/check-tla.sh" --protocol
