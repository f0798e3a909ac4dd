# slow
# What each command says to a job that waits, runs or has ended.
each() {
    for words in "${@:2}"; do
        echo "== $words"
        read -ra arguments <<<"${words/@/$1}"
        try scontrol "${arguments[@]}" | sed -E "/^exit /!s/\b$1\b/<job>/"
    done
}
held a
each "$a" 'hold @' 'uhold @' 'requeue @' 'requeuehold @' 'suspend @' 'resume @' 'top @' 'write batch_script @ -' \
    'write batch_script @' 'write batch_script @ saved'
cmp saved "slurm-$a.sh"
submit b -t 10 -o out --wrap="$GATE"
await test -e up
each "$b" 'hold @' 'release @' 'resume @' 'top @' 'wait_job @' 'update JobId=@ TimeLimit=5' 'update JobId=@ Name=late Comment=late' \
    'update JobId=@ NumTasks=2' "update JobId=@ Dependency=afterok:$a" 'update JobId=@ StartTime=now+60' \
    'update JobId=@ Requeue=0' 'requeue @' 'update JobId=@ MinMemoryNode=10' 'update JobId=@ Account=x' \
    'update JobId=@ StdOut=/dev/null' | sed "s/afterok:$a/afterok:<a>/"
show "$b" JobState JobName TimeLimit Comment
touch go
finish "$b"
each "$b" 'hold @' 'release @' 'suspend @' 'resume @' 'top @' 'wait_job @' 'update JobId=@ TimeLimit=5' 'update JobId=@ Comment=after'
submit c --wrap='exit 3'
finish "$c"
each "$c" 'requeue incomplete @' 'requeuehold @'
show "$c" JobState Priority Restarts
