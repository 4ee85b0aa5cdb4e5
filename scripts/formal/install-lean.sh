#!/usr/bin/env bash
# Installs Lean outside the checkout, unless there is a `lake` already.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
prefix=${WHIP_FORMAL_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/whip-formal-tools}/lean
toolchain=$(<"$root/formal/lean/lean-toolchain")

if command -v lake >/dev/null || [[ -x $prefix/bin/lake ]]; then
    exit 0
elif command -v elan >/dev/null; then
    # The check script looks in the prefix, so the toolchain is linked there.
    installed=$(elan run --install "$toolchain" lean --print-prefix)
    mkdir -p "$(dirname "$prefix")"
    ln -sfn "$installed" "$prefix"
elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "lean4=${toolchain##*:v}"
else
    echo "error: cannot install Lean: put lake, elan or micromamba on PATH" >&2
    exit 1
fi
