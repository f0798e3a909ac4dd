# Single tasks of a waiting array are held, released and changed.
submit a --array=1-6 --begin=2095-01-01 -t 10 -J "$TAG" --wrap=true
tasks() { squeue -h -r -j "$a" -o "%K $1" | sort | xargs; }
held_tasks() { squeue -h -r -j "$a" -o '%K %r' | grep Held | cut -d' ' -f1 | sort | xargs; }
try scontrol hold "${a}_2" "${a}_[4-5]"
held_tasks
try scontrol release "${a}_4,${a}_5"
held_tasks
try scontrol update "JobId=${a}_[1,3]" TimeLimit=20
tasks %l
try scontrol update "JobId=$a" TimeLimit=30 ArrayTaskThrottle=2
tasks %l
try scontrol hold "name=$TAG"
held_tasks
try scontrol release "jobname=$TAG"
held_tasks
for words in "hold ${a}_9" "release ${a}_[8-9]" "update JobId=${a}_9 Comment=x" "suspend ${a}_1" "requeue ${a}_[1-2]" "hold name=other$TAG" "hold $TAG"; do
    read -ra arguments <<<"$words"
    try scontrol "${arguments[@]}" | sed -E "s/ ${a}_/ <a>_/; s/$TAG/<tag>/"
done
held_tasks
