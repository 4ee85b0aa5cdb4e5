#!/usr/bin/env bash
# Checks that the crates package, and that the archives hold every file that whip is built from.
# scripts/check-install.sh builds from the archives, which takes far longer.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Cargo lists what went into a program beside it, with each space in a name escaped.
sed 's/\\ /\x01/g' "$(scripts/built.sh whip).d" | tr ' \001' '\n ' | tail -n +2 |
  xargs -d '\n' realpath --relative-to . | sort -u >"$scratch/inputs"
git ls-files --cached --others --exclude-standard | sort | comm -12 - "$scratch/inputs" >"$scratch/needed"
grep -q '^conformance/suite/' "$scratch/needed" || { echo "the suite is not among whip's inputs" >&2; exit 1; }

cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$scratch" \
  --workspace --exclude whip-traces --exclude whip-lean-tie
for manifest in $(git ls-files '*Cargo.toml'); do
  name=$(sed -n '/^name = /{s/.*"\(.*\)"/\1/p;q}' "$manifest")
  for archive in "$scratch/package/$name"-[0-9]*.crate; do
    [ ! -f "$archive" ] || tar -tzf "$archive" | sed "s,^[^/]*/,${manifest%Cargo.toml},"
  done
done | sort -u >"$scratch/packaged"

if comm -23 "$scratch/needed" "$scratch/packaged" | sed 's/^/not packaged: /' | grep .; then
  exit 1
fi
echo "all $(wc -l <"$scratch/needed") files that whip is built from are packaged"
