# shellcheck shell=bash
# What the checks of MPI libraries share. Each case runs in an allocation with two tasks on each node.

# shellcheck source=tests/clients/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# prepare COMPILER
prepare() {
  "$1" -o probe "$root/tests/clients/mpi_probe.c"
  nodes=$(some_nodes)
  size=$((2 * nodes))
  whole="size=$size sum=$((size * (size + 1) * (2 * size + 1) / 6)) nodes=$nodes sharing=2"
}

# attempt COMMAND...: its output goes to case.log.
attempt() { bounded 90 salloc -Q -J "$TAG" -N "$nodes" --ntasks-per-node=2 --mem=900M -t 5 "$@" >case.log 2>&1; }

# succeeds LINE COMMAND...
succeeds() {
  attempt "${@:2}" || fail_with case.log "this failed: ${*:2}"
  expect_line case.log "$1"
}

# under_pbs LINE COMMAND...: the same in a job from qsub.
under_pbs() {
  bounded 90 qsub -V -d . -N "$TAG" -l "select=$nodes:ncpus=2:mpiprocs=2,place=scatter,walltime=5:00" \
    -W block=true -j oe -o case.log -- "${@:2}" || fail_with case.log "this failed under qsub: ${*:2}"
  expect_line case.log "$1"
}

# ends_step STATUS WORDS COMMAND...
ends_step() {
  local status=0
  attempt "${@:3}" || status=$?
  ((status == $1)) || fail_with case.log "this exited $status, not $1: ${*:3}"
  grep -qF -- "$2" case.log || fail_with case.log "srun did not say: $2"
  echo "ok: $2"
}

common_cases() {
  succeeds "unflagged $whole" srun ./probe unflagged
  succeeds "pmix $whole" srun --mpi=pmix ./probe pmix
  succeeds "pmi2 $whole" srun --mpi=pmi2 ./probe pmi2
  succeeds "cyclic $whole" srun --distribution=cyclic ./probe cyclic
  succeeds "alone size=1 sum=1 nodes=1 sharing=1" srun -N1 -n1 ./probe alone
  succeeds "names $whole" srun ./probe names names
  ends_step 7 "task $((size - 1)) called MPI_Abort with code 7" srun ./probe never abort
  # shellcheck disable=SC2016
  ends_step 3 "task 1 ended without joining" srun sh -c '[ "$SLURM_PROCID" != 1 ] || exit 3; exec ./probe never'
  ! attempt srun ./probe never crash || fail_with case.log "a crash was taken for success"
  grep -q "task $((size - 1)): Killed" case.log || fail_with case.log "the crash was not reported"
  [[ -z $(squeue -h --name="$TAG" -t running) ]] || die "a job is left"
}
