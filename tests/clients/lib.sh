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

# expect_line FILE LINE
expect_line() {
  grep -qxF -- "$2" "$1" || fail_with "$1" "$1 lacks the line: $2"
  echo "ok: $2"
}

# Two, if the cluster has them.
some_nodes() { (($(sinfo -h -N -o %N | wc -l) > 1)) && echo 2 || echo 1; }

# run_example ENVIRONMENT NAME [SBATCH-OPTION...]: runs examples/NAME.sh to its end, with its output in job.out.
run_example() {
  cp "$root/examples/${2//-/_}.py" .
  PATH=$1/bin:$PATH bounded 400 sbatch --quiet --wait -J "$TAG" -o job.out "${@:3}" "$root/examples/$2.sh" ||
    fail_with job.out "the job failed"
}
