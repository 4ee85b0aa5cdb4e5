#!/usr/bin/env bash
# Usage: make-golden-stores.sh WHIP VERSION [URL]
# Writes cli/tests/golden/errand-VERSION/ with that binary. Run it once for each new store version.
# With the URL of a PostgreSQL database, it writes the dump errand-postgres-VERSION.sql instead.
set -euo pipefail
whip=$(realpath "$1")
golden=$(realpath "$(dirname "$0")/../cli/tests/golden")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$golden/errand.whip" "$scratch"
if [ $# -gt 2 ]; then
  (cd "$scratch" && env -i "$whip" dev errand.whip --root Errand --store "$3?schema=golden_errand")
  pg_dump --no-owner --no-comments --inserts --schema golden_errand "$3" |
    grep -v '^--\|^\\\|^$' >"$golden/errand-postgres-$2.sql"
  exit
fi
(cd "$scratch" && env -i "$whip" dev errand.whip --root Errand)
mkdir "$golden/errand-$2"
cp "$scratch"/.whipplescript/*.sqlite "$golden/errand-$2"
