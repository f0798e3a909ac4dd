# slow
# A suspended job stands still, and can be signalled, cancelled or requeued. It needs an operator.
start() {
    rm -f up
    submit "$1" -o "$1.out" -t 10 --wrap="$GATE"
    await test -e up
    try scontrol suspend "${!1}"
    reach "${!1}" %T SUSPENDED
}
start a
show "$a" JobState Reason SuspendTime
try scontrol suspend "$a"
try scontrol update "JobId=$a" TimeLimit=20
try scancel -t RUNNING "$a"
try scontrol resume "$a"
show "$a" JobState TimeLimit
try scontrol suspend "$a"
try scancel -t SUSPENDED "$a"
finish "$a"
show "$a" JobState
start b
try scontrol requeue "$b"
reach "$b" %T PENDING
show "$b" Restarts
