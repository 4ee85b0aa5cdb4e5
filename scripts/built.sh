#!/usr/bin/env bash
# Usage: built.sh NAME
# Prints the path of one of the workspace's programs, in a debug build. It builds as the tests do,
# since any other choice of crates has other features, and would compile the dependencies again.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --quiet --locked --workspace --bins --tests
realpath -e "${CARGO_TARGET_DIR:-target}/debug/$1"
