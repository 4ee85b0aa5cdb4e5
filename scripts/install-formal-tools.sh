#!/usr/bin/env bash
# Installs Maude, TLC and Lean outside the checkout. One that is already there has its version checked.
set -euo pipefail

for tool in maude tla lean; do
  "$(dirname "$0")/formal/install-$tool.sh"
done
