# slow
# Which processes get a signal: the steps, the batch shell, or all.
script task 'trap "echo $1 >>got" USR1' 'touch "$1.up"' 'while [ ! -e go ]; do sleep 0.1 & wait; done'
script job 'trap "echo shell >>got" USR1' 'srun --overlap -n1 ./task step &' 'touch up' \
    'while [ ! -e go ]; do sleep 0.1 & wait $!; done' 'wait'
submit a -o out ./job
await test -e up -a -e step.up
sends() {
    : >got
    try scancel "${@:2}" | grep -v select/
    await prints "$1" sort -u got
    sleep 0.5
    sort -u got
}
sends step -s USR1 "$a"
sends step --signal=SIGUSR1 "$a.0"
sends shell -s 10 -b "$a"
sends step -v -s USR1 "$a"
sends shell -v -s USR1 --batch "$a"
try scancel -s USR1 "$a.7"
try scancel "$a.0"
await prints '' bash -c "squeue -h -s -j $a -o %i | grep -v batch"
q "$a" %t
touch go
finish "$a"
show "$a" JobState
