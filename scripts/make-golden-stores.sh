#!/usr/bin/env bash
# Usage: make-golden-stores.sh WHIP VERSION
# Writes cli/tests/golden/errand-VERSION/ with that binary. Run it once for each new store version.
set -euo pipefail
whip=$(realpath "$1")
golden=$(realpath "$(dirname "$0")/../cli/tests/golden")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$golden/errand.whip" "$scratch"
(cd "$scratch" && env -i "$whip" dev errand.whip --root Errand)
mkdir "$golden/errand-$2"
cp "$scratch"/.whipplescript/*.sqlite "$golden/errand-$2"
