# Selecting by state, time and size.
submit a -J "$TAG" -t 5 --wrap=true
submit b -J "$TAG" -t 9 -c 2 --wrap=false
submit c -J "$TAG" -t 20 --wrap="$GATE"
held d -J "$TAG"
accounted "$a,$b" 4
await prints RUNNING sacct -n -P -X -j "$c" -o State
await prints PENDING sacct -n -P -X -j "$d" -o State
pick() { echo "$*: $(sacct -n -P -X --name "$TAG" -o JobID "$@" | norm | xargs)"; }
pick -S now-1hour
sleep 1 # Times are whole seconds, so a job counts as running throughout the second of its end.
pick -s R
pick -s CD,F -S now-1hour -E now
pick -s f -S now-1hour
pick -S 2020-01-01 -E 2020-02-01
pick -S now-1hour -I 2
pick -S now-1hour -I 1-2 -i 1
pick -S now-1hour -k 5
pick -S now-1hour -k 6 -K 30
pick -S now-1hour -r no-such-partition
sacct -n -P -j "$d,$a.batch,$b" -o JobID,State,ExitCode | norm
sacct -n -P -X -j "$d" -o Eligible,Start,End,Elapsed,NodeList,AllocNodes,Timelimit
try sacct -S 2020-02-01 -E 2020-01-01
