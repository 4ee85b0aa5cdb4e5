#!/usr/bin/env bash
# Usage: make-golden-desk.sh WHIP NAME [URL]
# Writes cli/tests/golden/NAME/: a project as that binary leaves it, with a store away from its workspace.
# With the URL of an empty PostgreSQL database the store is there, and store.sql is its dump.
set -euo pipefail
binary=$(realpath "$1")
golden=$(realpath "$(dirname "$0")/../cli/tests/golden")
store=${3:-state/desk.sqlite}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

whip() {
  env -i "$binary" --store "$store" --json "$@"
}
advance() {
  for command in worker step worker step; do whip "$command" "$id" >/dev/null; done
}

id=$(whip start "$golden/desk.whip" --root Desk | jq -r .instance_id)
inbox=$(whip mailbox inbound door | jq -r .mailbox)
mkdir -p "$(dirname "$inbox")"
echo '{"text": "first"}' >"$inbox"
echo one >feed.txt
advance
whip checkpoint "$id" --cut-id one >/dev/null
whip restore "$id" one >/dev/null
whip restore "$id" one >/dev/null
echo two >>feed.txt
advance
whip pause "$id" >/dev/null

if [ $# -gt 2 ]; then
  pg_dump --no-owner --no-comments --inserts --schema whip "$store" | grep -v '^--\|^\\\|^$' >store.sql
fi
mkdir "$golden/$2"
cp -R . "$golden/$2"
find "$golden/$2" -name .whipplescript -prune -execdir mv {} whipplescript \;
