# The whole record of a job, line by line, as it waits, runs and has ended.
record() {
    scontrol "$@" | norm | part | sed -E 's/(UserId|GroupId|Priority|Account|QOS|AllocNode:Sid|RunTime|CPU_IDs|Scheduler|AccrueTime|Mem)=[^ ]*/\1=_/g; s/,mem=[^,]*//; s/$/|/'
}
script job "$GATE"
submit a --hold -J shown -t 90 --time-min=5 -n 2 --mem=100 --comment='two words' -o 'out-%j' ./job one two
record show job "$a" | sed "s/out-$a/out-<a>/g"
scontrol release "$a"
await test -e up
record -d show job "$a" | sed "s/out-$a/out-<a>/"
touch go
finish "$a"
record -o show job "$a" | sed "s/out-$a/out-<a>/g"
held b -N 1-1 -c 2 --mem-per-cpu=1G --exclusive --no-requeue --nice=5 --begin=2095-01-01 --deadline=2096-01-01 -t 1-0 \
    --mail-type=END,BEGIN --mail-user=someone -w "$NODE" --ntasks-per-node=2 -e err -i in --kill-on-invalid-dep=yes 2>/dev/null
record show jobid -dd "$b"
held c --array=1-9:2%2
record show job "$c"
record show job "${c}_3" | head -n 1
try scontrol show job "${c}_4"
