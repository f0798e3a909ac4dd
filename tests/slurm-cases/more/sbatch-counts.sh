# Counts must be whole and above zero, and must agree with each other.
for option in -n0 -n-1 -n1k -n2x -c0 -c1.5 --ntasks-per-node=0 --mincpus=x --nice=9999999999 \
    --exclusive=foo --open-mode=x --kill-on-invalid-dep=x --wait-all-nodes=2 --propagate=foo --mail-type=foo \
    --signal=0 --signal=B: --signal=USR1@70000 --mem=1.5G --mem=1GiB --tmp=x --hint=foo --prefer=foo; do
    echo "$option:"
    try sbatch -H --wrap=true "$option"
done
try sbatch --wrap=true -N 1 -n 4 --ntasks-per-node=2
try sbatch -H --wrap=true --time-min=5 -t 3
try sbatch -H --wrap=true -Q -v
held a -t 1- --nice --propagate=RLIMIT_STACK
show "$a" TimeLimit Nice
