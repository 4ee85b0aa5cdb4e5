#!/usr/bin/env bash
# Lints and type-checks the Python files, and holds the adapter protocol's schema against real traffic.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${CARGO_TARGET_DIR:-target}/python
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check \
  ruff==0.17.8 mypy==2.5.0 jsonschema==4.26.0 types-jsonschema==4.26.0.20261006
whip=$(scripts/built.sh whip)

set -x
"$tools/bin/ruff" check .
"$tools/bin/mypy" --strict --exclude-gitignore .
"$tools/bin/python" cli/tests/adapters/check_schema.py "$whip"
