#!/usr/bin/env bash
# Installs Codex, Claude Code and Pi outside the checkout, and has each take turns against a stand-in
# model server on loopback, with a scratch home and a dummy key. It needs Node.js 20.6 and npm.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(@openai/codex@0.177.3 @anthropic-ai/claude-code@2.1.358 @mariozechner/pi-coding-agent@0.73.1)
prefix=${WHIP_AGENT_PROGRAMS:-${XDG_CACHE_HOME:-$HOME/.cache}/whip-agent-programs}
mkdir -p "$prefix"
npm ls --prefix "$prefix" "${packages[@]}" >/dev/null 2>&1 ||
  npm install --prefix "$prefix" --no-audit --no-fund --loglevel error --save-exact "${packages[@]}"

PATH=$prefix/node_modules/.bin:$PATH cargo test --workspace --locked --test cli -- --ignored agents::native "$@"
