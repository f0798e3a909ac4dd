# Each key of a waiting job, with good and bad values.
held a -t 60
held b
change() {
    echo "== ${*:2}" | sed -E "s/(after[a-z]*):$b\\b/\\1:<b>/" | norm | part
    try scontrol update "JobId=$a" "${@:2}" | grep -v '^exit 0\|has no effect'
    # shellcheck disable=SC2086
    show "$a" $1 | part
}
for value in 1-2:03:04 +30 -10 -99999 abc UNLIMITED 90 ''; do change TimeLimit "TimeLimit=$value"; done
change TimeLimit TimeLimit+=5
change TimeLimit timel-=1:00
change TimeMin TimeMin=10
change TimeMin TimeMin=500
change NumTasks NumTasks=2
change CPUs/Task CPUsPerTask=2
change 'NumTasks' NumTasks=x
change 'MinMemoryNode' MinMemoryNode=200
change 'MinMemoryCPU' MinMemoryCPU=50
change 'MinMemoryCPU' MinMemoryCPU=lots
change NumNodes NumNodes=1-1
change ReqNodeList "ReqNodeList=$NODE"
change ReqNodeList ReqNodeList=
change ReqNodeList ReqNodeList=nosuch
change ExcNodeList ExcNodeList=nosuch
change Partition Partition=nosuch
change Partition "Partition=$PART"
change Features Features=nosuch
change Features Features=
change TresPerNode Gres=nosuch:1
change Licenses Licenses=nosuch
change Reservation ReservationName=nosuch
change Nice Nice=7
change Nice Nice
change Requeue Requeue=0
change Requeue Requeue=1
change OverSubscribe OverSubscribe=NO
change MinTmpDiskNode MinTmpDiskNode=0
change 'StartTime' StartTime=2095-01-02T03:04
change Deadline Deadline=2096-01-01
change Deadline Deadline=2001-01-01
change EndTime EndTime=2097-01-01
change Dependency "Dependency=afterok:$b"
change Dependency Dependency=nonsense
change Dependency Dependency=
change Comment Comment=one
change JobName Name=other
change StdOut StdOut=/dev/null
change WorkDir WorkDir=/tmp
change 'MailUser MailType' MailType=END,FAIL MailUser=someone
change MailType MailType=nosuch
change JobId Comment
change JobId Priority=x
try scontrol update "JobId=$b" "Dependency=afterok:$b"
try scontrol update job "$b" Comment=spaced
try scontrol update "jobid=$a,$b" name="$TAG"
try scontrol update JobName="$TAG" "UserID=$USER" Comment=named
show "$a" Comment; show "$b" Comment
