# A command outlives its allocation, unless --kill-command is given; --no-shell keeps one with no command.
# shellcheck disable=SC2016
try salloc -Q sh -c 'scancel $SLURM_JOB_ID; sleep 1; echo still here'
try salloc -Q -KTERM sh -c 'scancel $SLURM_JOB_ID; exec sleep 20'
remember a "$(salloc --no-shell 2>&1 | sed -n 's/.*Granted job allocation //p')"
q "$a" '%T %j'
try srun --jobid="$a" echo a step
q "$a" %T
