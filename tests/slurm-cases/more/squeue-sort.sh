# Sorting by one field and by several, and names in either case.
held a -J "$TAG-b" -t 30 -c 2 --mem=2G
held b -J "$TAG-c" -t 1-0 -c 1 --mem=300
held c -J "$TAG-a" -t 5 -c 2 --mem=1100
for order in i -i j -j l -l m -m C,l -C,-l +j; do
    echo "$order: $(squeue -h -j "$a,$b,$c" -S "$order" -o %i | norm | xargs)"
done
SQUEUE_SORT=-l squeue -h -j "$a,$b,$c" -o %l | xargs
squeue -h -n "${TAG^^}-A,$TAG-c" -S i -o %i | norm | xargs
try squeue -j "$a" -t nosuch
try squeue -j "$a" -u no-such-user
try squeue -j "$a" -w no-such-node
try squeue -j "$a" -i 0
