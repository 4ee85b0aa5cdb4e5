# shellcheck shell=bash
# What the install scripts share. It needs only what a stock Debian or Ubuntu has.

# shellcheck disable=SC2034
tools=${WHIP_FORMAL_TOOLS:-${XDG_CACHE_HOME:-~/.cache}/whip-formal-tools}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "error: $1" >&2
  exit 1
}

# is_at_least VERSION LEAST
is_at_least() {
  [[ $1 =~ ^[0-9] ]] && printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet
}

apt_install() {
  # dpkg needs the folders of the administrator's programs.
  local as_root=(env "PATH=$PATH:/usr/sbin:/sbin" DEBIAN_FRONTEND=noninteractive)
  command -v apt-get >/dev/null || fail "there is no apt-get here; install $* yourself"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo here; as root, run: apt-get install $*"
    as_root=(sudo "${as_root[@]}")
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "$@"
}

# Makes $scratch/python, with a pip of its own.
make_python() {
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv ca-certificates
  python3 -m venv "$scratch/python"
}

# pip COMMAND ARGUMENT…: takes only wheels, so that no package's code runs to build one.
pip() {
  "$scratch/python/bin/pip" "$1" --quiet --disable-pip-version-check --no-deps --only-binary :all: "${@:2}"
}
