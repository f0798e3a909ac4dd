# A job that is requeued and held: which of its runs is shown.
submit a -J "$TAG" --wrap="$GATE"
await test -e up
scontrol requeuehold "$a"
reach "$a" '%T %r' 'PENDING job requeued in held state'
await prints $'REQUEUED\nPENDING' sacct -n -P -X -D -j "$a" -o State
sacct -n -P -X -j "$a" -o State
sacct -n -P -X --name "$TAG" -S now-1hour -o State
sacct -n -P -X --name "$TAG" -S now-1hour -E now -s RQ -o State
