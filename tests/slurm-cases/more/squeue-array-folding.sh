# How waiting tasks are folded, picked and spelled out.
held a -J same --array=1-6
held b --array=1-100:3%4
held c --array=1,3,5-9,200
ids() { squeue -h "$@" -o '%i %K' | norm | xargs; }
ids -j "$b"
ids -j "$c"
ids -j "${c}_5"
ids -j "${c}_5,${c}_7"
ids -j "${c}_4"
ids -r -j "$c"
SQUEUE_ARRAY=1 ids -j "$a"
SLURM_BITSTR_LEN=8 ids -j "$c"
scontrol update "job=${a}_2" timelimit=5
scontrol update "job=${a}_4" name=other
ids -j "$a" -S i
ids -j "$a" -S i --array-unique
