# Which variables sbatch reads, and which values turn a switch on.
script job true
with() { remember a "$(env "$1" sbatch --parsable -H job)" && echo "$1: $(show "$a" "$2")"; }
with SBATCH_NO_REQUEUE= Requeue
with SBATCH_NO_REQUEUE=yes Requeue
with SBATCH_NO_REQUEUE=0 Requeue
with SBATCH_NO_REQUEUE=no Requeue
with SBATCH_EXCLUSIVE= OverSubscribe
with SBATCH_EXCLUSIVE=user OverSubscribe
with SBATCH_ARRAY_INX=1-2 ArrayTaskId
with SBATCH_MEM_PER_CPU=1G MinMemoryCPU
with SBATCH_ERROR=e StdErr
with SBATCH_NTASKS=2 NumTasks
with SLURM_NTASKS=2 NumTasks
with SLURM_JOB_NAME=outer JobName
try env SBATCH_TIMELIMIT=x sbatch -H job
try env SLURM_EXIT_ERROR=7 sbatch -H -p nope job
try env SLURM_EXIT_ERROR=7 sbatch -H --bad job
