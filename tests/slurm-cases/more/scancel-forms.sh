# Every way to name waiting jobs.
state() { q "$1" '%i %t' | norm | sort | xargs; }
held a; held b; held c; held d -J "$TAG-d"; held e -J "$TAG-e"; held f -J "$TAG-f"; held g -J "$TAG-g"
try scancel "$a,$b"
state "$a,$b"
try scancel -v "$c"
try scancel "$c"
try scancel -v "$c"
try scancel -Q "$c"
try scancel -s USR1 "$c"
try env SCANCEL_NAME="$TAG-d" scancel
try env SCANCEL_NAME="$TAG-f" SCANCEL_STATE=RUNNING scancel --me --jobname "$TAG-e" --state pd -p "$PART"
state "$d"; state "$e"; state "$f"
echo n | try scancel -i "$f" | part | sed "s/$TAG/<tag>/"
state "$f"
echo y | try scancel -i -n "$TAG-f" | part | sed "s/$TAG/<tag>/"
state "$f"
try scancel -s KILL "$g"
state "$g"
held h; held i; held j; held k
try scancel -b "$h"
try scancel -f "$i"
try scancel --ctld --hurry "$j" "$j"
try scancel --clusters=all "$k"
for job in "$h" "$i" "$j" "$k"; do state "$job"; done
held r --array=1-20
left() { squeue -h -j "$r" -o %i | norm | sort | xargs; }
try scancel "${r}_[1,3,5-7]"
left
try scancel "${r}_2,${r}_4"
left
try scancel "${r}_[18-30]"
left
try scancel -v "${r}_8"
try scancel "${r}_99"
try scancel "${r}_*"
left
