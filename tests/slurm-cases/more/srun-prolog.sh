# --prolog and --epilog run beside srun and are told the command.
# shellcheck disable=SC2016
script before 'echo before "$@" in ${SLURM_JOB_ID:+a job}'
script after 'echo after "$@" step $SLURM_STEP_ID'
try srun -Q --prolog=./before --epilog=./after sh -c 'exit 0'
