# slow
# How a running job ends under each kind of kill.
ends() {
    rm -f up
    submit a -o out --wrap="$1"
    await test -e up
    try scancel "${@:2}" "$a"
    finish "$a"
    show "$a" JobState ExitCode
    grep -v '^srun\|^slurmstepd\|^Killed\|^Terminated' out
}
plain='touch up; exec sleep 60'
step='srun sh -c "touch up; exec sleep 60"; echo "srun $?"'
for options in '-s KILL' '-b' '-f' '-b -s TERM' '-f -s TERM' '-b -s KILL' '-f -s KILL'; do
    echo "== $options"
    # shellcheck disable=SC2086
    ends "$plain" $options
done
echo "== a step, -s TERM"
ends "$step" -s TERM
