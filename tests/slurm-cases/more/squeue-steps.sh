# Running steps, and one that is cancelled by itself.
script gate "$GATE"
submit a -n 2 --wrap='srun -n1 --exact -J first -t 7 ./gate; touch over; ./gate'
await test -e up
squeue -s -j "$a" -o '%i|%j|%u|%l|%A|%N' | norm
squeue -s "$a.0" -O 'StepName:|,StepState:|,NumCPUs:|,NumTasks:' | norm
try squeue -s "$a.7" -o %i
scancel "$a.0"
await test -e over
await prints "$a.batch" squeue -h -s -j "$a" -o %i
touch go
accounted "$a" 3
sacct -n -P -j "$a" -o JobID,State,ExitCode | norm | sed "s/by $(id -u)/by <uid>/"
