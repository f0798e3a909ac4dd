# slow
# Requeueing with a hold, from inside the job, by array task, and where it is not allowed.
submit a -o a.out --wrap="$GATE"
await test -e up
try scontrol requeuehold "$a"
reach "$a" %t PD
show "$a" JobState Reason Priority Restarts ExitCode
q "$a" '%r|%R'
grep -o '\*\*\*.*' a.out | norm
try scontrol release "$a"
q "$a" %r | sed 's/None/BeginTime/'
try scancel "$a"
show "$a" JobState Restarts

submit b -o /dev/null --wrap='scontrol requeue $SLURM_JOB_ID; echo $? >status; sleep 30'
await prints 'Restarts=1' show "$b" Restarts
reach "$b" %t PD
scancel "$b"

submit c --array=1-2 -o /dev/null --wrap='touch up$SLURM_ARRAY_TASK_ID; sleep 60'
await test -e up1 -a -e up2
try scontrol requeue "${c}_1"
reach "${c}_1" %t PD
q "${c}_2" %t
show "${c}_1" ArrayTaskId Restarts
scancel "$c"

submit d --no-requeue --wrap=true
finish "$d"
try scontrol requeue "$d"
held e
scancel "$e"
try scontrol requeue "$e"
show "$e" JobState Restarts
