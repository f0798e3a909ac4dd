# shellcheck shell=bash
# What the checks in this folder share. Each drives the Slurm commands first on PATH with a real client, and
# exits 0 only if all went well. The cluster's nodes must run on this machine, with 2 free CPUs and 1 GiB.
# `CHECK --install` only installs the client.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

# begin "$@": moves to a new directory, which is kept if the check fails. Jobs must be named $TAG.
begin() {
  [[ $* != --install ]] || exit 0
  (($# == 0)) || die "the only option is --install"
  work=$(make_scratch)
  cd "$work" || exit
  export TAG=${0##*/}-$$ USER=${USER:-$(id -un)}
  trap finish EXIT
  trap 'exit 1' INT TERM HUP
}

finish() {
  if (($? == 0)); then
    rm -rf "$work"
  else
    timeout 20 scancel --name="$TAG" || true
    echo "the logs are in $work" >&2
  fi
}

# bounded SECONDS COMMAND...: interrupts first, so that a client can cancel its own jobs.
bounded() { timeout -s INT -k 20 "$@"; }

# fail_with LOG MESSAGE
fail_with() {
  tail -n 30 "$1" >&2
  die "$2"
}
