# -O: widths, suffixes, names in either case, and fields that have no letter.
held a -J "$TAG" -t 1-2 --time-min=10 -n 2 -c 2 --mem=1536 --comment='a b' --nice=5 --no-requeue -o out-%j.txt
fields() { squeue -j "$a" -O "$1" 2>&1 | norm | sed "s/$TAG/<name>/; s/\$/\$/"; }
fields 'state,TIMELIMIT:.12,numcpus:6|,Comment:'
fields 'MinTime:|,NumTasks:|,cpus-per-task:|,MinMemory:|,Nice:|,Requeue:|,RestartCnt:|,BatchFlag:'
fields 'STDOUT:|,STDERR:|,STDIN:|,WorkDir:|,Command:'
fields 'StartTime:|,EndTime:|,Deadline:|,Dependency:|,Reason:|,ArrayTaskID:|,tres-per-node:'
fields 'statecompact:4,nosuch,numtasks:4'
try squeue -j "$a" -O state -o %t
try squeue -j "$a" -l -o %t
SQUEUE_FORMAT2=state:8,numcpus:4 squeue -j "$a"
SQUEUE_FORMAT=%t SQUEUE_FORMAT2=state squeue -j "$a"
