#!/usr/bin/env bash
# Starts a PostgreSQL server of its own on loopback, and runs the store's tests on it.
#   scripts/check-postgres.sh [--release] [stores] [traces] [commands] [trial] [throughput]
# By default all but `throughput`. WHIP_INSTANCES sets the size of the last two.
# It needs the server's programs, as Debian's `postgresql` has them, and openssl.
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(--workspace --locked --quiet)
if [ "${1-}" = --release ]; then
  flags+=(--release)
  shift
fi
[ $# -gt 0 ] || set -- stores traces commands trial

PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
programs=$(dirname "$(command -v initdb)")
scratch=$(mktemp -d)
as_server=()
if [ "$(id -u)" -eq 0 ]; then
  chown postgres "$scratch"
  as_server=(runuser -u postgres --)
fi
control=(env -C "$scratch" "${as_server[@]}" "$programs/pg_ctl" --silent --wait -D data -l log)
trap '"${control[@]}" stop -m immediate || true; rm -rf "$scratch"' EXIT

port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
env -C "$scratch" "${as_server[@]}" sh -eu <<SETUP
"$programs/initdb" --no-sync -A trust -U whip -E UTF8 --no-locale data >/dev/null
for name in server other; do
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost \
    -addext subjectAltName=DNS:localhost -keyout data/\$name.key -out data/\$name.crt 2>/dev/null
done
cat >>data/postgresql.conf <<END
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
ssl = on
END
cat >data/pg_hba.conf <<END
host all whip 127.0.0.1/32 trust
hostssl all guarded 127.0.0.1/32 scram-sha-256
END
SETUP
"${control[@]}" start

sql() {
  psql --no-psqlrc --quiet --tuples-only --no-align -h 127.0.0.1 -p "$port" -U whip "$@"
}
sql postgres -c 'CREATE DATABASE whip' -c "CREATE USER guarded PASSWORD 'open/sesame'" \
  -c 'GRANT CREATE ON DATABASE whip TO guarded'

# Waiting for the disk is most of a test's time, and only the trial crashes the server.
syncing() {
  sql whip -c "ALTER SYSTEM SET fsync = $1" -c 'SELECT pg_reload_conf()' >/dev/null
}

# The same tests pass with no server, so each run must also be seen to have used this one.
run_tests() {
  local count='SELECT count(*) FROM pg_namespace' before
  before=$(sql whip -c "$count")
  cargo test "${flags[@]}" "$@"
  [ "$(sql whip -c "$count")" -gt "$before" ] || { echo "no test used the server" >&2; exit 1; }
}

commands=(postgres::connecting project_on_postgres defaults::channels defaults::forking a_pause_holds_descendants cut_files:: people:: queues:: timelines:: workers::losing workers::following)
# All but the last, which is slow, reach into a SQLite file.
left_out=(
  from_another_folder a_restore_that_dies cannot_be_whole during_a_dead_restore a_damaged_log renews_its_lease
  eight_processes
)

export WHIP_TEST_POSTGRES_PORT=$port WHIP_TEST_POSTGRES_DATA=$scratch/data
WHIP_TEST_POSTGRES_CONTROL=$(printf '%q ' "${control[@]}")
export WHIP_TEST_POSTGRES_CONTROL
for part in "$@"; do
  case $part in
    stores) syncing off; run_tests --test store --test workspace ;;
    traces) syncing off; run_tests --test replay -- the_code_takes ;;
    commands)
      syncing off
      run_tests --test cli -- --include-ignored "${commands[@]}" "${left_out[@]/#/--skip=}"
      ;;
    trial | throughput) syncing on; run_tests --test cli -- --ignored --nocapture --test-threads 1 "postgres::$part" ;;
    *)
      echo "usage: $0 [--release] [stores] [traces] [commands] [trial] [throughput]" >&2
      exit 2
      ;;
  esac
done
