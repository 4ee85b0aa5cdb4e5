#!/usr/bin/env bash
# Installs whip outside the checkout, as a user would, and runs the suite with what was installed.
#   scripts/check-install.sh [--debug] [git] [packages]    (both by default)
# --debug:  without optimization, which is quicker to build.
# git:      `cargo install --git` from this repository's HEAD.
# packages: from the archives that `cargo package` makes of the working tree. The library crates
#           are unpublished, so [patch] points at their unpacked archives.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
libraries=(whip-{bench,compiler,conformance,core,engine,explore,fuzz,maude,optimized,package,places,policy,postgres,process,providers,reference,simulation,store,suite})

install_git() {
  # In the checkout's build folder, Cargo would take the checkout's own crates for these.
  cargo install "${flags[@]}" --git "file://$checkout" whip-cli --root "$scratch/git" \
    --target-dir "$scratch/build"
}

install_packages() {
  local crate packages=() patches=()
  for crate in whip-cli "${libraries[@]}"; do
    packages+=(--package "$crate")
  done
  cargo package --manifest-path "$checkout/Cargo.toml" --target-dir "$scratch/archives" \
    --locked --no-verify --allow-dirty "${packages[@]}"
  for crate in whip-cli "${libraries[@]}"; do
    mkdir "$scratch/$crate"
    tar -xzf "$scratch/archives/package/$crate"-*.crate -C "$scratch/$crate" --strip-components 1
  done
  for crate in "${libraries[@]}"; do
    patches+=(--config "patch.crates-io.$crate.path='$scratch/$crate'")
  done
  # Sharing the checkout's build folder saves compiling the dependencies again.
  cargo install "${flags[@]}" --path "$scratch/whip-cli" --root "$scratch/packages" \
    --target-dir "${CARGO_TARGET_DIR:-$checkout/target}" "${patches[@]}"
}

flags=(--locked)
if [ "${1-}" = --debug ]; then
  flags+=(--debug)
  shift
fi
[ $# -gt 0 ] || set -- git packages
cd "$scratch"
for way in "$@"; do
  case $way in
    git) install_git ;;
    packages) install_packages ;;
    *)
      echo "usage: $0 [--debug] [git] [packages]" >&2
      exit 2
      ;;
  esac
  "$scratch/$way/bin/whip" conform
done
