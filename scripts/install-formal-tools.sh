#!/usr/bin/env bash
# Installs Maude, TLC and Lean outside the checkout. A tool that is already there is left alone.
set -euo pipefail

for tool in maude tla lean; do
  "$(dirname "$0")/formal/install-$tool.sh"
done
