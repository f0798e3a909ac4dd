# Abbreviations, widths, units, and options that add columns.
submit a -J name -t 75 --mem=1536 --wrap='exit 3'
accounted "$a" 2
for field in a allocc c cpu e el ex j jobidr n nc no p r req reqm s sta t time u w wo maxrss d; do
    sacct -P -j "$a" -o $field | head -n 1
done | xargs
columns() { sacct -j "$a" "$@" | sed 's/$/$/'; }
columns -o 'jobname%-4,state%3,exit,timelimitraw'
columns -o 'jobname state' -o exitcode
columns -p --delimiter=', ' -o jobname%2,state
for units in --units=G --units=k --noconvert; do columns -X -n -P -o reqmem $units; done
sacct -j "$a" -P -o jobname -b | head -n 1
sacct -j "$a" -P -l | head -n 1
sacct -j "$a" -P -o all | head -n 1
SACCT_FORMAT=state,exitcode columns -X
SACCT_FORMAT=state,exitcode columns -X -o jobname
try sacct -j "$a" --units=x
try sacct -j abc
try sacct -j "$a" -s nosuch
try sacct -j "$a" -S someday
try sacct -j "$a" -u no-such-user
