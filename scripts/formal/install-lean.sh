#!/usr/bin/env bash
# Installs the Lean of formal/lean/lean-toolchain outside the checkout, unless it is there already.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/formal/install-shared.sh
source "$here/install-shared.sh"

prefix=$tools/lean
project=$here/../../formal/lean
toolchain=$(<"$project/lean-toolchain")
version=${toolchain##*:v}

# In the project's folder, since elan's `lake` goes by the toolchain that is named there.
is_right() {
  [[ $(cd "$project" && "$1" --version 2>/dev/null) == *"(Lean version $version)"* ]]
}

# Debian 12 packages no client for conda-forge, but PyPI has conda's own library for it.
install_with_rattler() {
  make_python
  pip install py-rattler==0.30.0
  "$scratch/python/bin/python" - "lean4=$version" "$prefix" "$scratch/cache" <<'END'
import asyncio, pathlib, sys
import rattler

async def install(package: str, prefix: str, cache: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=pathlib.Path(cache), show_progress=False)

asyncio.run(install(*sys.argv[1:]))
END
}

# The checks take the one on PATH first.
if lake=$(command -v lake); then
  is_right "$lake" || fail "$lake is not of Lean $version; take it off PATH, or put that one before it"
  echo "Lean $version: $lake"
  exit
fi

if ! is_right "$prefix/bin/lake"; then
  rm -rf "$prefix"
  mkdir -p "$tools"
  if command -v elan >/dev/null; then
    installed=$(elan run --install "$toolchain" lean --print-prefix)
    ln -s "$installed" "$prefix"
  elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "lean4=$version"
  else
    install_with_rattler
  fi
  is_right "$prefix/bin/lake" || fail "$prefix/bin/lake does not run, or is not of Lean $version"
fi
echo "Lean $version: $prefix/bin/lake"
