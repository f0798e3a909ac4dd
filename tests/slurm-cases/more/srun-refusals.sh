# What srun refuses before it runs anything.
try srun -p nope true
try srun --mem=2T true
try srun -w nope true
try srun -r 1 true
try srun --pty -o out true
try srun --exact --whole true
try srun --overlap --exclusive true
try srun -I -H true
try srun -Q -I2 -H true
try env SLURM_EXIT_IMMEDIATE=9 srun -Q -I2 -H true
try srun --jobid=67000000 true
held a
try srun --jobid="$a" true
scancel "$a"
finish "$a"
try env SLURM_JOB_ID="$a" srun true
