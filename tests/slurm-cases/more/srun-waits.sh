# What srun and salloc say while they wait, and when the wait ends one way or another.
queued() { [[ $(squeue -h -n "$TAG" -o %i) ]] && grep -q queued said; }
for command in srun salloc; do
    for ending in 'scontrol release' scancel 'kill -TERM'; do
        echo "$command, $ending:"
        : >said
        $command -H -J "$TAG" echo ran >said 2>&1 &
        await queued
        remember a "$(squeue -h -n "$TAG" -o %i)"
        if [[ $ending == kill* ]]; then $ending $!; else $ending "$a"; fi
        wait $!
        echo "exit $?"
        # Whether Slurm's salloc hears of its job's end before it exits is a race.
        norm <said | sort | grep -v -e 'Force Terminated' -e '^salloc: .* revoked'
        finish "$a"
        q "$a" %T
    done
done
