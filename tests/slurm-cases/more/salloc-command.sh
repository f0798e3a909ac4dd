# salloc runs its command here, with the job's variables, and passes on how it ended.
# shellcheck disable=SC2016
try salloc -Q -n 2 --mem=10 sh -c 'echo $SLURM_JOB_NAME $SLURM_NTASKS $SLURM_MEM_PER_NODE ${SLURM_PROCID-none}; srun echo task'
try env SALLOC_MEM_PER_NODE=20 SLURM_NTASKS=5 salloc -Q printenv SLURM_MEM_PER_NODE
try salloc -Q -D /etc pwd
try salloc -Q -D /nonexistent true
try salloc -Q -p nope true
try salloc -Q no-such-command
script here 'echo found here'
try salloc -Q here
for body in 'exit 3' 'kill -TERM $$' 'kill -KILL $$'; do try salloc -Q sh -c "$body"; done
salloc sh -c 'echo $SLURM_JOB_ID >id; exit 3' 2>said
remember a "$(<id)"
grep -E 'Granted|Relinq' said | norm
reach "$a" '%T %j' 'FAILED interactive'
