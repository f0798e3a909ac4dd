# The records of jobs that srun and salloc make.
fields() { grep -oE '\b(JobName|JobState|Requeue|BatchFlag|NumTasks|NumCPUs|Command|StdOut)=[^ ]*' | xargs; }
srun -n1 sh -c 'scontrol show job $SLURM_JOB_ID' 2>/dev/null | fields
salloc -n2 -J shell sh -c 'scontrol show job $SLURM_JOB_ID' 2>/dev/null | fields
inside() { salloc -Q sh -c "$1"' 2>&1 | sed "s/ $SLURM_JOB_ID\b/ <job>/"' 2>/dev/null; }
inside 'scontrol requeue $SLURM_JOB_ID'
inside 'scontrol write batch_script $SLURM_JOB_ID -'
inside 'scancel -b -s USR1 $SLURM_JOB_ID'
inside 'scontrol show hostnames' | norm
