#!/usr/bin/env bash
# Installs Maude with apt-get, unless it is on PATH already, and checks its version.
set -euo pipefail
# shellcheck source=scripts/formal/install-shared.sh
source "$(dirname "$0")/install-shared.sh"

least=3.1

command -v maude >/dev/null || apt_install maude
version=$(maude --version </dev/null) || fail "$(command -v maude) does not run"
if ! is_at_least "$version" "$least" || is_at_least "$version" 4; then
  fail "$(command -v maude) is Maude $version; put Maude $least or a later 3.x before it on PATH"
fi
echo "Maude $version: $(command -v maude)"
