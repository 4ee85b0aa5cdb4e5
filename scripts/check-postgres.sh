#!/usr/bin/env bash
# Starts a PostgreSQL server of its own on loopback, and runs the store's tests on it.
#   scripts/check-postgres.sh [--release] [--pooled] [PART…]
# The parts are stores, traces, commands, psql, failover, pooler, trial and throughput: by default
# all but the last. WHIP_INSTANCES sets the size of the last two. `--pooled` puts PgBouncer between.
# It needs PgBouncer, openssl, Python and the server's programs, which WHIP_POSTGRES_BIN may locate.
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(--workspace --locked --quiet)
is_pooled=
while [[ ${1-} == --release || ${1-} == --pooled ]]; do
  if [ "$1" = --release ]; then flags+=(--release); else is_pooled=yes; fi
  shift
done
[ $# -gt 0 ] || set -- stores traces commands psql failover pooler trial

# The caller's own settings must not steer a test to another server.
unset "${!PG@}"
programs=${WHIP_POSTGRES_BIN:-$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)}
programs=$(dirname "$(PATH=$programs:$PATH command -v initdb)")
pgbouncer=$(PATH=$PATH:/usr/sbin command -v pgbouncer) || { echo "no pgbouncer on PATH" >&2; exit 1; }
"$programs/postgres" --version
"$pgbouncer" --version | sed -n 1p
scratch=$(mktemp -d)
as_server=()
if [ "$(id -u)" -eq 0 ]; then
  chown postgres "$scratch"
  as_server=(runuser -u postgres --)
fi
pg_ctl=(env -C "$scratch" "${as_server[@]}" "$programs/pg_ctl" --silent --wait)
control=("${pg_ctl[@]}" -D data -l log)

# Some tests start servers of their own, a folder further down.
clean_up() {
  local file
  [ ! -f "$scratch/pooler.pid" ] || kill "$(<"$scratch/pooler.pid")" || true
  for file in "$scratch"/{,*/}data/postmaster.pid; do
    [ ! -f "$file" ] || "${pg_ctl[@]}" -D "${file%/*}" stop -m immediate || true
  done
  rm -rf "$scratch"
}
trap clean_up EXIT

read -r port pooler_port < <(
  python3 -c 'import socket; print(*(it.getsockname()[1] for it in [socket.create_server(("127.0.0.1", 0)) for _ in "ab"]))'
)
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
echo '"whip" ""' >users
cat >pooler.ini <<END
[databases]
whip = host=127.0.0.1 port=$port
one = host=127.0.0.1 port=$port dbname=whip pool_size=1
by_session = host=127.0.0.1 port=$port dbname=whip pool_size=1 pool_mode=session
by_statement = host=127.0.0.1 port=$port dbname=whip pool_size=1 pool_mode=statement
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $pooler_port
unix_socket_dir =
pool_mode = transaction
max_client_conn = 500
server_login_retry = 1
auth_type = trust
auth_file = users
logfile = pooler.log
pidfile = $scratch/pooler.pid
END
"$pgbouncer" --daemon --quiet pooler.ini
SETUP
"${control[@]}" start

sql() {
  "$programs/psql" --no-psqlrc --quiet --tuples-only --no-align -h 127.0.0.1 -p "$port" -U whip "$@"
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

# For tests that have servers of their own. A filter that finds no test would pass.
run_module() {
  cargo test "${flags[@]}" --test cli -- --ignored "postgres::$1::" | tee "$scratch/output"
  grep -q 'ok\. [1-9]' "$scratch/output" || { echo "no test ran" >&2; exit 1; }
}

commands=(
  postgres::connecting project_on_postgres cut_files:: people:: queues:: timelines:: workers::losing workers::following
  defaults::channels defaults::forking a_pause_holds_descendants governed:: retention::
)
# All but the last, which is slow, reach into a SQLite file.
left_out=(
  from_another_folder a_restore_that_dies cannot_be_whole during_a_dead_restore a_damaged_log renews_its_lease
  stores_that_share_a_counter a_full_range_goes_on leaves_in_a_workspace eight_processes
)
command_tests=(--test cli -- --include-ignored "${commands[@]}" "${left_out[@]/#/--skip=}")

export WHIP_TEST_POSTGRES_PORT=$port WHIP_TEST_POSTGRES_DATA=$scratch/data
export WHIP_TEST_POSTGRES_DIRECT=$port WHIP_TEST_POSTGRES_POOLER=$pooler_port
export WHIP_TEST_POSTGRES_PROGRAMS=$programs WHIP_TEST_POSTGRES_AS_SERVER=${as_server[*]}
[ -z "$is_pooled" ] || WHIP_TEST_POSTGRES_PORT=$pooler_port
WHIP_TEST_POSTGRES_CONTROL=$(printf '%q ' "${control[@]}")
export WHIP_TEST_POSTGRES_CONTROL
for part in "$@"; do
  case $part in
    stores) syncing off; run_tests --test engine --test store --test workspace ;;
    traces) syncing off; run_tests --test replay -- the_code_takes ;;
    commands) syncing off; run_tests "${command_tests[@]}" ;;
    psql | failover) run_module "$part" ;;
    pooler)
      syncing off
      run_module pooler
      WHIP_TEST_POSTGRES_PORT=$pooler_port run_tests --test engine --test store --test workspace
      WHIP_TEST_POSTGRES_PORT=$pooler_port run_tests "${command_tests[@]}"
      ;;
    trial | throughput) syncing on; run_tests --test cli -- --ignored --nocapture --test-threads 1 "postgres::$part" ;;
    *)
      echo "usage: $0 [--release] [--pooled] [stores traces commands psql failover pooler trial throughput]" >&2
      exit 2
      ;;
  esac
done
