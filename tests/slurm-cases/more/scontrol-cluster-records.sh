# The keys of each record, in their lines.
keys() { scontrol show "$@" | grep -v '^   OS=' | sed -E 's/ Port=[0-9]+//; s/=[^ ]*/=/g; s/$/|/'; }
keys node "$NODE"
keys partition "$PART"
scontrol -o show partition | grep -o 'Default=[^ ]*\|MaxTime=[^ ]*\|State=[^ ]*\|TotalCPUs=[^ ]*\|TotalNodes=[^ ]*' | xargs
scontrol show config | grep -E '^(MinJobAge|KillWait|JobRequeue|SelectType) '
submit a -n 2 --wrap="srun -J named -t 5 sh -c '$GATE'"
await test -e up
scontrol show step "$a.0" | norm | part | sed -E 's/(UserId|Pid|TRES|Dist)=[^ ]*/\1=_/; s/$/|/'
scontrol -o show step "$a" | cut -d' ' -f1 | norm
try scontrol show step "$a.5"
touch go
