#!/usr/bin/env bash
# Installs Codex, Claude Code and Pi outside the checkout, and has each take turns against a stand-in
# model server on loopback, with a scratch home and a dummy key. Pi needs Node.js 22.19, rg and fd:
# if any is missing, all three come from conda-forge, through micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(@openai/codex@0.177.4 @anthropic-ai/claude-code@2.1.358 @earendil-works/pi-coding-agent@1.11.0)
prefix=${WHIP_AGENT_PROGRAMS:-${XDG_CACHE_HOME:-$HOME/.cache}/whip-agent-programs}
mkdir -p "$prefix"
PATH=$prefix/node_modules/.bin:$prefix/tools/bin:$PATH

has_tools() {
  command -v npm && command -v rg && { command -v fd || command -v fdfind; } &&
    printf '%s\n' v22.19.0 "$(node --version)" | sort --check=quiet --version-sort
} >/dev/null

if ! has_tools; then
  if ! command -v micromamba >/dev/null; then
    echo "$0: put Node.js 22.19 or later, npm, rg and fd on PATH; or micromamba, to fetch them" >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$prefix/tools" --override-channels --channel conda-forge \
    'nodejs>=22.19,<23' ripgrep fd-find
  hash -r
fi

# Another version of the list may have had another package for the same command.
if [ "$(cat "$prefix/installed" 2>/dev/null)" != "${packages[*]}" ]; then
  rm -rf "$prefix"/{node_modules,package.json,package-lock.json}
  npm install --prefix "$prefix" --no-audit --no-fund --loglevel error --save-exact "${packages[@]}"
  echo "${packages[*]}" >"$prefix/installed"
fi

cargo test --workspace --locked --test cli -- --ignored agents:: "$@"
