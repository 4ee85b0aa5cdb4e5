#!/usr/bin/env bash
# Installs Maude with apt-get, unless it is on PATH already.
set -euo pipefail

if command -v maude >/dev/null; then
  exit 0
fi
if ! command -v apt-get >/dev/null; then
  echo "$0: there is no apt-get here; install Maude 3 yourself and put maude on PATH" >&2
  exit 1
fi

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update
"${as_root[@]}" apt-get install --yes --no-install-recommends maude
maude --version
