# Lists of indices and of dependencies as scripts put them together.
for indices in 1,,2 '1, 2' '[1-3]' 01-03 1-3% 1-3%2,5; do
    held a -a "$indices"
    echo "$indices: $(show "$a" ArrayTaskId)"
done
try sbatch -H --wrap=true -a 1:2
held first
for dependency in "$first" "afterok:$first:$first" "afterok: $first" "AFTEROK:$first" "afterok:$first,$first"; do
    held a -d "$dependency"
    show "$a" Dependency | norm
done
for dependency in afterok: afterok:0 "afterok:$first," "afterok:$first afterok:$first"; do
    try sbatch -H --wrap=true -d "$dependency"
done
