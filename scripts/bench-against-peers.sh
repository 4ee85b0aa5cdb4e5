#!/usr/bin/env bash
# Usage: [PEERS='clips ascent duckdb'] bench-against-peers.sh [ARGUMENTS OF `whip bench`]
# Runs `whip bench` with CLIPS 6.4, Ascent and DuckDB as peers. Builds a release `whip` unless WHIP
# names one, and installs the peers under target/. Needs Python 3 with venv.
# shellcheck disable=SC2016 # A peer's shell expands its variables, so paths may hold any character.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
export PEER_SOURCES=$checkout/bench PEER_HOME=$checkout/target/peers

install_package() {
  [ -x "$PEER_HOME/python/bin/pip" ] || python3 -m venv "$PEER_HOME/python"
  "$PEER_HOME/python/bin/pip" install --quiet --disable-pip-version-check "$1" >&2
}

peers=()
for peer in ${PEERS:-clips ascent duckdb}; do
  case $peer in
    clips)
      install_package clipspy==1.0.6
      peers+=(--peer 'CLIPS="$PEER_HOME/python/bin/python" "$PEER_SOURCES/clips_peer.py"')
      ;;
    ascent)
      cargo build --release --locked --quiet \
        --manifest-path "$PEER_SOURCES/ascent/Cargo.toml" --target-dir "$PEER_HOME/ascent"
      peers+=(--peer 'Ascent="$PEER_HOME/ascent/release/ascent-peer"')
      ;;
    duckdb)
      install_package duckdb==2.0.1
      peers+=(--peer 'DuckDB="$PEER_HOME/python/bin/python" "$PEER_SOURCES/duckdb_peer.py"')
      ;;
    *)
      echo "PEERS names \`$peer\`, but the peers are clips, ascent and duckdb" >&2
      exit 2
      ;;
  esac
done
whip=(cargo run --release --quiet --manifest-path "$checkout/Cargo.toml" --)
[ -z "${WHIP-}" ] || whip=("$WHIP")
exec "${whip[@]}" bench "${peers[@]}" "$@"
