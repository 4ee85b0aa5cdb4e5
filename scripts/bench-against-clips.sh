#!/usr/bin/env bash
# Usage: bench-against-clips.sh [ARGUMENTS OF `whip bench`]
# Runs `whip bench` with CLIPS 6.4 as a peer. Builds a release `whip` unless WHIP names one, and
# installs clipspy under target/. Needs Python 3 with venv.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
export CLIPS_HOME=$checkout/target/clips CLIPS_PEER=$checkout/bench/clips_peer.py
if ! "$CLIPS_HOME/bin/python" -c 'import clips' 2>/dev/null; then
  python3 -m venv "$CLIPS_HOME"
  "$CLIPS_HOME/bin/pip" install --quiet clipspy==1.0.6 >&2
fi
whip=(cargo run --release --quiet --manifest-path "$checkout/Cargo.toml" --)
[ -z "${WHIP-}" ] || whip=("$WHIP")
# shellcheck disable=SC2016 # The peer's shell expands them, so the paths may hold any character.
exec "${whip[@]}" bench --peer 'CLIPS="$CLIPS_HOME/bin/python" "$CLIPS_PEER"' "$@"
